-- The last word of the users on each pair.
SELECT piece_a, piece_b, is_related, reason, recorded_at FROM overrule_log
QUALIFY row_number() OVER (PARTITION BY piece_a, piece_b ORDER BY recorded_at DESC) = 1
