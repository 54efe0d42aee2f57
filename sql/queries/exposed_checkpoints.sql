-- Checkpoints and harmonisers from an earlier version of a split that trained on a family it now holds out.
SELECT DISTINCT location
FROM lineage JOIN families USING (piece_id)
WHERE kind IN ('checkpoint', 'harmonizer')
  AND artifact_id IN (
      SELECT artifact_id FROM artifacts
      WHERE split_name = $name
         OR list_has_any(parent_ids, (SELECT list(artifact_id) FROM artifacts WHERE split_name = $name)))
  AND family_id IN (
      SELECT family_id FROM splits JOIN families USING (piece_id)
      WHERE name = $name AND part IN ('validation', 'test'))
ORDER BY location
