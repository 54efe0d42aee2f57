"""Finding what a piece quotes from the pieces that a model was trained on."""
