-- Every revision of what was declared about each file, with the tier that it gave.
SELECT f.corpus, f.path, f.sha256, f.piece_id, f.reason, f.license, f.rights,
       CASE
           WHEN f.license IS NULL AND f.rights IS DISTINCT FROM 'uncleared' THEN 'unknown'
           WHEN l.allows_commercial_use AND l.allows_derivatives AND f.rights = 'cleared' THEN 'open'
           ELSE 'research'
       END AS license_tier,
       f.* EXCLUDE (corpus, path, sha256, piece_id, reason, license, rights)
FROM file_log f LEFT JOIN licenses l USING (license)
