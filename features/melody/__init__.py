"""Songs as the composer knows them: lines of syllables and notes, their statistics, and shards."""
