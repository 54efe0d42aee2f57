-- advisory: Nothing says how these files may be used. Run `notelake relicense`.
SELECT files.corpus, count(*) AS n_files, min(path) AS example
FROM files JOIN piece_tiers USING (piece_id)
WHERE piece_tiers.license_tier = 'unknown'
GROUP BY files.corpus
