"""MLflow: the evaluator, logging to a run, and marking a model version."""
