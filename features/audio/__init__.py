"""Analysis of recordings. It hears the audio and nothing else."""
