-- A number for each composer or performer. Corpora write "Chopin", "Frédéric Chopin" and
-- "Chopin, F.", so the surname alone decides: joining namesakes is safer than a leak.
WITH named AS (
    SELECT piece_id, unnest(string_split_regex(
        strip_accents(lower(CASE $role WHEN 'composer' THEN composer ELSE performer END)), ' / |;'
    )) AS name
    FROM files SEMI JOIN pieces USING (piece_id)
), surnames AS (
    SELECT piece_id, regexp_extract(split_part(name, ',', 1), '([\pL\pN]+)[^\pL\pN]*$', 1) AS surname
    FROM named
)
SELECT piece_id, dense_rank() OVER (ORDER BY surname) AS person FROM surnames WHERE surname != ''
