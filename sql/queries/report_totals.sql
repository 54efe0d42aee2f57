-- The figures at the top of the lake's report.
SELECT (SELECT count(*) FROM files) AS files, count(*) AS pieces, count(DISTINCT family_id) AS families,
       coalesce(sum(seconds), 0) / 3600 AS hours, coalesce(sum(n_notes), 0) AS notes
FROM pieces JOIN families USING (piece_id)
