"""Statistics from an engine's scores, in three phases: plan, accumulate, finish."""
