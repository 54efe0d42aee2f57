-- The pitch of the voice in a recording, frame by frame. It is null where nobody sings.
SELECT piece_id, start_s AS time_s, nullif(value, 0) AS hertz, source FROM labels WHERE kind = 'vocal_pitch'
