"""Measures of generated music. The reference comes first, then what is judged."""
