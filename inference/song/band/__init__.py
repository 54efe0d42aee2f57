"""The default backing: an arranger, and the instruments that play its notes."""
