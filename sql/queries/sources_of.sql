-- Every source file of one artifact, with the tier that is in force today.
SELECT DISTINCT part, files.corpus, path, piece_id, license, piece_tiers.license_tier, credit
FROM lineage JOIN files USING (piece_id) JOIN piece_tiers USING (piece_id)
WHERE artifact_id = $id
ORDER BY ALL
