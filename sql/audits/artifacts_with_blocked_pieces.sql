-- advisory: Shards, checkpoints, harmonisers or generations were made from pieces that are now blocked.
SELECT kind, location, artifact_id, count(DISTINCT piece_id) AS n_blocked, min(piece_id) AS example
FROM lineage JOIN piece_tiers USING (piece_id)
WHERE license_tier = 'blocked' AND is_present
GROUP BY ALL
