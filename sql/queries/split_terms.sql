-- The terms of a split's pieces. A copy that was left out still binds the one that was kept.
WITH rights_groups AS (
    SELECT piece_id, coalesce(rights_group_id, piece_id) AS rights_group_id FROM family_rows
), used AS (
    SELECT rights_group_id FROM split_log JOIN rights_groups USING (piece_id)
    WHERE name = $name AND version = $version AND part != 'excluded'
), terms AS (
    SELECT DISTINCT license, coalesce(credit, CASE WHEN license IS NOT NULL THEN corpus END) AS credit
    FROM files JOIN rights_groups USING (piece_id) SEMI JOIN used USING (rights_group_id)
)
SELECT license, credit,
       license IS NOT NULL AND coalesce(needs_attribution, true) AS "attribution",
       coalesce(is_share_alike, license LIKE '%-SA-%') AS "share-alike",
       coalesce(NOT allows_commercial_use, license LIKE '%-NC-%') AS "non-commercial",
       coalesce(NOT allows_derivatives, license LIKE '%-ND-%') AS "no-derivatives"
FROM terms LEFT JOIN licenses USING (license)
