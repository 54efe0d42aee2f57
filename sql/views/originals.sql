-- The bytes of every MIDI and MusicXML file, refused ones too. Audio is in the lake's audio/SHA256.
SELECT sha256, CASE WHEN reason IS NULL THEN piece_id END AS piece_id, original AS bytes
FROM contents SEMI JOIN file_log USING (sha256) WHERE original IS NOT NULL
