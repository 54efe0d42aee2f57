-- The terms of `used_pieces`. A copy that was left out still binds the one that was kept,
-- and a source binds its renders.
WITH rights_groups AS MATERIALIZED (
    SELECT piece_id, license, credit, corpus, coalesce(rights_group_id, piece_id) AS rights_group_id
    FROM files LEFT JOIN family_rows USING (piece_id)
), used AS (
    SELECT rights_group_id FROM rights_groups SEMI JOIN used_pieces USING (piece_id)
    UNION ALL
    SELECT rights_group_id FROM rights_groups
    WHERE piece_id IN (SELECT rendered_from FROM renders SEMI JOIN used_pieces USING (piece_id))
), terms AS (
    SELECT DISTINCT license, coalesce(credit, CASE WHEN license IS NOT NULL THEN corpus END) AS credit
    FROM rights_groups SEMI JOIN used USING (rights_group_id)
)
SELECT license, credit,
       license IS NOT NULL AND coalesce(needs_attribution, true) AS "attribution",
       coalesce(is_share_alike, license LIKE '%-SA-%') AS "share-alike",
       coalesce(NOT allows_commercial_use, license LIKE '%-NC-%') AS "non-commercial",
       coalesce(NOT allows_derivatives, license LIKE '%-ND-%') AS "no-derivatives"
FROM terms LEFT JOIN licenses USING (license)
