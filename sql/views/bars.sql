-- One row per bar of an analysed piece, counted from 1. `confidence` is that of the bar lines, and so
-- of all that is measured between them.
SELECT piece_id, generate_subscripts(bar_start_s, 1) AS bar,
       unnest(bar_start_s) AS start_s, unnest(bar_end_s) AS end_s, unnest(bar_n_beats) AS n_beats,
       unnest(bar_tempo) AS tempo, beats_source AS source, unnest(bar_confidence) AS confidence,
       unnest(list_transform(bar_key, lambda i: key_name[i + 1])) AS key,
       unnest(list_transform(bar_first_chord, lambda i: chord_label[i + 1])) AS chord,
       unnest(list_transform(bar_second_chord, lambda i: chord_label[i + 1])) AS second_chord,
       chords_source,
       unnest(list_transform(bar_first_chord, lambda i: chord_confidence[i + 1])) AS chord_confidence,
       unnest(bar_density) AS density,
       nullif(unnest(bar_register), 0) AS register, unnest(bar_spread) AS spread,
       nullif(unnest(bar_dynamics), 0) AS dynamics, unnest(bar_pedal) AS pedal, unnest(bar_tension) AS tension,
       unnest(bar_starts_phrase) AS starts_phrase, phrases_source, unnest(bar_phrase_confidence) AS phrase_confidence,
       ['intro', 'main', 'contrast', 'transition', 'outro'][unnest(bar_role) + 1] AS role,
       unnest(bar_role_confidence) AS role_confidence,
       nullif(unnest(bar_motif), -1) + 1 AS motif,
       ['new', 'repeat', 'variation'][unnest(bar_relation) + 1] AS relation,
       nullif(unnest(bar_earlier_bar), -1) + 1 AS earlier_bar, unnest(bar_semitones) AS semitones,
       unnest(bar_relation_confidence) AS relation_confidence
FROM latest_music
