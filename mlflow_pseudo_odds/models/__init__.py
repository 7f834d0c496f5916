"""A URI, pyfunc, estimator or function becomes one predictor."""
