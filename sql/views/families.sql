-- Relatives share a family. Copies also share a copy set. Each is named after its least piece id.
SELECT piece_id, family_id, copy_set_id FROM family_rows
