-- `minhash` is 256 little-endian 32-bit values: 128 for the texture, then 128 for the melodies.
SELECT piece_id, notes_hash, n_texture_shingles, n_melody_shingles, minhash FROM readable_contents
