"""Odds ratios, partial dependence and ICE for any model in an MLflow registry."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlflow_pseudo_odds.api import explain, explain_rows
    from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning
    from mlflow_pseudo_odds.explanation import Explanation
    from mlflow_pseudo_odds.tracking.reviewing import review_version

__all__ = [
    "Explanation",
    "PseudoOddsError",
    "PseudoOddsWarning",
    "explain",
    "explain_rows",
    "review_version",
]

# MLflow imports every plugin on each `evaluate` call, so nothing loads until it is used.
_MODULES = {
    "Explanation": "explanation",
    "PseudoOddsError": "errors",
    "PseudoOddsWarning": "errors",
    "explain": "api",
    "explain_rows": "api",
    "review_version": "tracking.reviewing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
