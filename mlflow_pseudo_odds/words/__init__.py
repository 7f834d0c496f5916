"""Figures as sentences. They describe the model, not the world."""
