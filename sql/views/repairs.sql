-- How often the reader applied each rule of docs/midi.md. A sound file has no rows.
FROM (
    UNPIVOT (
        SELECT piece_id, unclosed_notes, overlapping_notes, zero_length_notes, stray_releases,
               bad_data_bytes, impossible_keys, impossible_meters, impossible_tempos,
               truncated_tracks, wrong_chunk_lengths, undeclared_tracks
        FROM readable_contents
    ) ON COLUMNS(* EXCLUDE piece_id) INTO NAME repair VALUE n
) WHERE n > 0
