"""Neural networks and their presets. They know tensors and sizes, not files or tables."""
