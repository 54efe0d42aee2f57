-- From label files and analysis.
SELECT piece_id, start_s, end_s, text AS key, source FROM labels WHERE kind = 'keys'
