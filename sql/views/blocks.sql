-- What was taken down: a piece, or a corpus with all that it will ever hold.
SELECT piece_id, corpus, reason, is_purged, recorded_at FROM block_log
