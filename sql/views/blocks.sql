-- What was taken down: a piece, or a family or a corpus with all that it will ever hold.
SELECT piece_id, corpus, is_whole_family, reason, is_purged, recorded_at FROM block_log
