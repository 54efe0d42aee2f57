-- One row per MIDI, MusicXML or audio file seen, as last declared. Its tier is its own; `pieces` has the tier in force.
SELECT f.* REPLACE (
    CASE WHEN f.corpus IN (SELECT corpus FROM block_log WHERE corpus IS NOT NULL)
           OR f.piece_id IN (SELECT piece_id FROM block_log WHERE piece_id IS NOT NULL)
           OR f.piece_id IN (
               SELECT piece_id FROM family_rows WHERE family_id IN (
                   SELECT family_id FROM block_log JOIN family_rows USING (piece_id)
                   WHERE is_whole_family))
         THEN 'blocked' ELSE f.license_tier END AS license_tier)
FROM file_history f
ANTI JOIN (SELECT file_id, revision - 1 AS revision FROM file_log WHERE revision > 1)
    USING (file_id, revision)
