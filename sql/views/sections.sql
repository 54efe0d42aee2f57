-- From label files and analysis. A caption is the section's own, or else the one that holds at its middle.
SELECT s.piece_id, s.start_s, s.end_s, split_part(s.text, chr(9), 1) AS label, s.source,
       coalesce(nullif(split_part(s.text, chr(9), 2), ''), c.text) AS caption,
       if(contains(s.text, chr(9)), s.source, c.source) AS caption_source
FROM (FROM labels WHERE kind = 'sections') s
LEFT JOIN (FROM labels WHERE kind = 'captions') c
    ON c.piece_id = s.piece_id AND c.start_s <= (s.start_s + s.end_s) / 2 AND (s.start_s + s.end_s) / 2 < c.end_s
