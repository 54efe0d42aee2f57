"""CADENCE at the piano: planning, continuing and composing. None of it needs torch."""
