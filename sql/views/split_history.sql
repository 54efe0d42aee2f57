-- Every version of every split. `reason` says why a piece is excluded.
SELECT name, version, piece_id, part, reason, settings, recorded_at FROM split_log
