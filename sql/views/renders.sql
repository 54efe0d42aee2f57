-- Recordings that were rendered from a piece of this lake.
SELECT piece_id, rendered_from FROM file_log
WHERE piece_id IS NOT NULL AND rendered_from IS NOT NULL AND rendered_from IN (SELECT piece_id FROM file_log)
