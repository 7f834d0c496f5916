"""Timings, as ratios to a peer in the same run. Run with `make bench`."""
