-- One row per distinct content: a MIDI file, a sheet, a mix or a set of stems.
-- `corpus` is the first by name of those that hold it.
SELECT piece_id, corpus, kind AS medium, n_notes, n_pedal_events, n_tracks, seconds, license_tier,
       -- Analysis lifts a performance of which nothing is declared, and only a performance is gold.
       CASE WHEN NOT (is_solo_piano OR kind IN ('mix', 'stems')) THEN 'bronze'
            WHEN declared_quality_tier = 'gold' AND NOT is_performed AND performed_confidence >= 0.9 THEN 'silver'
            WHEN declared_quality_tier IS NOT NULL THEN declared_quality_tier
            WHEN is_piano AND is_performed AND least(piano_confidence, performed_confidence) >= 0.8 THEN 'silver'
            ELSE 'bronze' END AS quality_tier,
       is_solo_piano,
       -- Damage that may have changed the music, unlike overlaps or a stray release.
       bad_data_bytes + unclosed_notes * (bad_data_bytes + truncated_tracks > 0)::INTEGER
           > greatest(8, n_notes // 200) OR unclosed_notes > greatest(8, n_notes // 2)
           AS is_heavily_repaired,
       lyrics, copyright, sha256
FROM contents JOIN piece_tiers USING (piece_id)
LEFT JOIN (SELECT piece_id, is_piano, piano_confidence, is_performed, performed_confidence FROM latest_music)
    USING (piece_id)
WHERE reason IS NULL
