-- blocking: A piece was never compared with the rest, so tiers may be too low. Run `notelake dedup`.
SELECT piece_id, corpus, path FROM files ANTI JOIN families USING (piece_id)
WHERE piece_id IS NOT NULL
