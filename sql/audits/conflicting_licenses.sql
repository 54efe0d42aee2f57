-- advisory: A file is declared open, but a copy or an excerpt of it is restricted.
SELECT files.corpus, path, piece_id, license, piece_tiers.license_tier AS tier_in_force
FROM files JOIN piece_tiers USING (piece_id)
WHERE files.license_tier = 'open' AND piece_tiers.license_tier != 'open'
