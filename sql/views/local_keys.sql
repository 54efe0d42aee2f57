-- Those that are given, and for other pieces those that `analyze` found.
SELECT piece_id, start_s, end_s, text AS key, source, if(source = 'annotation', 1.0, NULL)::FLOAT AS confidence
FROM labels WHERE kind = 'keys'
UNION ALL
SELECT piece_id, unnest(key_start_s), unnest(key_end_s), unnest(key_name), keys_source, unnest(key_confidence)
FROM latest_music ANTI JOIN (FROM label_sets WHERE kind = 'keys') USING (piece_id)
