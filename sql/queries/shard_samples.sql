-- The samples of a split. `place` is their order: part by part, shuffled over the whole lake.
SELECT piece_id, part, quality_tier, license_tier,
       to_json({piece_id: piece_id, family_id: family_id, corpus: corpus, license_tier: license_tier,
                quality_tier: quality_tier, seconds: seconds})::VARCHAR AS about,
       row_number() OVER (
           ORDER BY list_position(['train', 'validation', 'test'], part), md5($seed || '/' || piece_id)
       ) AS place
FROM split_log JOIN pieces USING (piece_id) JOIN families USING (piece_id)
WHERE name = $name AND version = $version AND part != 'excluded' AND medium IN $media
ORDER BY piece_id
