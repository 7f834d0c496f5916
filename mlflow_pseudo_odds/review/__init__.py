"""Judging a model: against a baseline, against a policy, and what to raise first."""
