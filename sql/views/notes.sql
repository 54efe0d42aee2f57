SELECT piece_id,
       unnest(note_onset_us) / 1e6 AS onset_s,
       unnest(note_duration_us) / 1e6 AS duration_s,
       unnest(note_pitch)::INTEGER AS pitch,
       unnest(note_velocity)::INTEGER AS velocity,
       unnest(note_track)::INTEGER AS track
FROM readable_contents
