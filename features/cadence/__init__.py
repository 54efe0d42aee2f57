"""What CADENCE reads besides tokens: a plan on the clock, cues, and the routes of its attention."""
