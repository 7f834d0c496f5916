"""A table becomes features: the rows used, and the values to try in each column."""
