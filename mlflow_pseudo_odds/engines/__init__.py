"""Scoring rows with some columns set to other values. An engine never averages."""
