-- One row per recording. `stems` says where its vocal and backing come from, and `refusal` why it has none.
SELECT piece_id, corpus, seconds, license_tier,
       CASE WHEN medium = 'stems' THEN 'given' WHEN source != 'refused' THEN source END AS stems,
       CASE WHEN source = 'refused' THEN items[1].text END AS refusal
FROM pieces LEFT JOIN (FROM label_sets WHERE kind = 'stems') USING (piece_id)
WHERE medium IN ('mix', 'stems')
