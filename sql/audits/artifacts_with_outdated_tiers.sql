-- advisory: An artifact says that it is open, but a piece in it has since been restricted.
SELECT kind, lineage.location, artifact_id, count(DISTINCT piece_id) AS n_restricted
FROM lineage JOIN piece_tiers USING (piece_id)
WHERE license_tier != 'open' AND is_present
  AND artifact_id IN (SELECT artifact_id FROM artifacts WHERE license_tier = 'open')
GROUP BY ALL
