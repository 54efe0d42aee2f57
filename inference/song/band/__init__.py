"""The default backing: an arranger, played through a SoundFont."""
