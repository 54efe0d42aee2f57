-- The commonest reasons for refusing a file.
SELECT reason, count(*) AS n, min(corpus || '/' || path) AS example FROM files
WHERE reason IS NOT NULL GROUP BY reason ORDER BY n DESC, reason LIMIT 30
