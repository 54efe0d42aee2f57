-- One row per analysed MIDI file or lead sheet. Meter and tempo have the source of the beats.
SELECT piece_id, meter, tempo, main_key AS key, main_key LIKE '% minor' AS is_minor,
       len(bar_start_s) AS n_bars, has_returning_theme, is_piano, is_performed,
       beats_source, chords_source, keys_source, phrases_source,
       meter_confidence, tempo_confidence, main_key_confidence AS key_confidence,
       piano_confidence, performed_confidence, analyzer_id
FROM latest_music
