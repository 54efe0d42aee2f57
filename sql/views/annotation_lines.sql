-- The corpora's annotation files, a row for each line, cut into fields.
WITH latest AS (
    SELECT piece_id, role, arg_max(try(decode(bytes)), (recorded_at, path)) AS text
    FROM sidecar_log SEMI JOIN file_log USING (piece_id) WHERE role SIMILAR TO '(asap|pop909)_.*'
    GROUP BY piece_id, role
)
SELECT piece_id, role,
       list_filter(string_split(translate(unnest(string_split(text, chr(10))),
                                          chr(9) || chr(13) || chr(65279), '   '), ' '),
                   lambda field: field != '') AS fields
FROM latest
