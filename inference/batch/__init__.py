"""Many generations at once, each measured beside human performances, in a folder that can be mailed."""
