"""What a model's output means: which columns, on what scale, for which classes."""
