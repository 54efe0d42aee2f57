-- Some members of each of the largest families, from as many corpora and copy sets as there are.
WITH largest AS (
    SELECT family_id, count(*) AS n_pieces, count(DISTINCT copy_set_id) AS n_copy_sets
    FROM families SEMI JOIN pieces USING (piece_id)
    GROUP BY family_id HAVING n_pieces > 1 ORDER BY n_pieces DESC, family_id LIMIT $n_families
), members AS (
    SELECT family_id, n_pieces, n_copy_sets, copy_set_id, piece_id, corpus, path, seconds, license_tier,
           mode(concat_ws(': ', composer, title) ORDER BY title, composer) OVER (PARTITION BY family_id) AS title,
           row_number() OVER (PARTITION BY copy_set_id ORDER BY corpus, path) AS nth_copy
    FROM file_facts JOIN largest USING (family_id)
    QUALIFY row_number() OVER (PARTITION BY piece_id ORDER BY corpus, path) = 1
), spread AS (
    SELECT *, row_number() OVER (PARTITION BY family_id, corpus ORDER BY nth_copy, md5(path)) AS nth FROM members
)
FROM spread
QUALIFY row_number() OVER (PARTITION BY family_id ORDER BY nth, corpus) <= $n_members
ORDER BY n_pieces DESC, family_id, corpus, path
