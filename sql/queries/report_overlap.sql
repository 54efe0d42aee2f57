-- How many pieces of one corpus have a relative, and a copy, in another, or elsewhere in their own.
WITH held AS (
    SELECT DISTINCT corpus, piece_id, family_id, copy_set_id FROM files JOIN families USING (piece_id)
), in_family AS (SELECT corpus AS other, family_id, count(*) AS n FROM held GROUP BY ALL),
in_copy_set AS (SELECT corpus AS other, copy_set_id, count(*) AS n FROM held GROUP BY ALL)
SELECT corpus, other,
       count(*) FILTER (in_family.n > (corpus = other)::INTEGER) AS n_related,
       count(*) FILTER (in_copy_set.n > (corpus = other)::INTEGER) AS n_copied
FROM held JOIN in_family USING (family_id) LEFT JOIN in_copy_set USING (other, copy_set_id)
GROUP BY ALL
