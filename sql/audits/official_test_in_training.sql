-- blocking: A piece of a corpus's own test set is trained or tuned on. Run `notelake split` again.
SELECT name, piece_id, part, corpus, path
FROM splits JOIN files USING (piece_id)
WHERE official_split = 'test' AND part IN ('train', 'validation')
