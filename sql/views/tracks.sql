SELECT piece_id,
       unnest(range(n_tracks))::INTEGER AS track,
       unnest(track_name) AS name,
       unnest(track_program)::INTEGER AS program,
       unnest(track_channel)::INTEGER AS channel,
       unnest(track_channel) = 9 AS is_drum
FROM readable_contents
