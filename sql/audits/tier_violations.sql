-- blocking: A split holds a piece above its tier limit. Run `notelake split` again.
SELECT name, piece_id, part, license_tier, settings ->> 'max_tier' AS max_tier
FROM splits JOIN piece_tiers USING (piece_id)
WHERE part != 'excluded' AND license_tier != 'open'
  AND list_position(['open', 'research', 'unknown', 'blocked'], license_tier)
    > list_position(['open', 'research', 'unknown', 'blocked'], max_tier)
