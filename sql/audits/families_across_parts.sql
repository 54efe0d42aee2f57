-- blocking: A family lies in more than one part of a split. Run `notelake split` again.
SELECT name, family_id, list(DISTINCT part ORDER BY part) AS parts, count(*) AS n_pieces
FROM splits JOIN families USING (piece_id)
WHERE part != 'excluded'
GROUP BY name, family_id HAVING min(part) != max(part)
