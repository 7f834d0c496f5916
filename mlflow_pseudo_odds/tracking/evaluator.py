"""The entry point. MLflow imports it for every `evaluate` call, so it imports nothing heavy."""

from typing import Any

from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from mlflow_pseudo_odds.mlflow_private import evaluators_left_to_mlflow

NAME = "pseudo_odds"


class PseudoOddsEvaluator(ModelEvaluator):
    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **_: Any) -> bool:
        """Only when named: in `evaluators`, as the `model_type`, or as a key of the config."""
        configs = evaluators_left_to_mlflow()
        return configs is None or model_type == NAME or _has_own_config(configs)

    def evaluate(self, **arguments: Any) -> EvaluationResult:
        from mlflow_pseudo_odds.tracking.evaluation import evaluate

        config = arguments["evaluator_config"] or {}
        # With `evaluators="pseudo_odds"`, MLflow passes a config under that key still wrapped.
        return evaluate(options=config.get(NAME, config), **arguments)


def _has_own_config(configs: dict[str, Any]) -> bool:
    """A flat config, meant for the built-in evaluators, is handed to every one under its name."""
    return NAME in configs and configs[NAME] is not configs.get("default")
