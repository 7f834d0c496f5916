"""Arguments become rows, predictors and a plan, or one clear error."""
