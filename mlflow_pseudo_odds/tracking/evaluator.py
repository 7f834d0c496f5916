"""The entry point. MLflow imports it for every `evaluate` call, so it imports nothing heavy."""

from typing import Any

from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from mlflow_pseudo_odds.mlflow_private import evaluate_arguments

NAME = "pseudo_odds"


class PseudoOddsEvaluator(ModelEvaluator):
    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **_: Any) -> bool:
        """Only when named: in `evaluators`, as the `model_type`, or as a key of the config."""
        # MLflow asks every installed evaluator. Unless the name is found, the answer is no.
        call = evaluate_arguments()
        listed = call.get("evaluators")  # by now MLflow may have put a record in each name's place
        names = [getattr(each, "name", each) for each in listed] if isinstance(listed, list) else []
        return NAME in (model_type, listed, *names, *(call.get("evaluator_config") or ()))

    def evaluate(self, **arguments: Any) -> EvaluationResult:
        from mlflow_pseudo_odds.tracking.evaluation import evaluate

        config = arguments["evaluator_config"] or {}
        # With `evaluators="pseudo_odds"`, MLflow passes a config under that key still wrapped.
        return evaluate(options=config.get(NAME, config), **arguments)
