-- The stored columns of every piece, without those of an ingest that has not finished.
SELECT * FROM contents SEMI JOIN file_log USING (piece_id) WHERE reason IS NULL
