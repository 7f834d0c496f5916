"""What users may ask for: the options, the policy format and the limits."""

from mlflow_pseudo_odds.options.policy import Bounds, Policy, Rules
from mlflow_pseudo_odds.options.schema import Options, Score

__all__ = ["Bounds", "Options", "Policy", "Rules", "Score"]
