"""Columns that follow others, or are linked to them."""
