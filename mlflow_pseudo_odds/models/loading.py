"""Opening whatever the user calls a model: a URI, a pyfunc, an estimator or a function."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from mlflow_pseudo_odds.errors import PseudoOddsError, gist, without_credentials
from mlflow_pseudo_odds.mlflow_private import loaded_or_served
from mlflow_pseudo_odds.models.adapters import adapt
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.adapters.pyfuncs import declared_params, flavor_of, pyfunc
from mlflow_pseudo_odds.models.pipelines import library, split


@dataclass(frozen=True)
class Model:
    """A loaded model, and what the report calls it."""

    loaded: Any
    name: str
    flavor: str
    model_id: str | None = None
    prediction_column: str | None = None

    def takes(self, params: dict[str, Any]) -> bool:
        if not _is_pyfunc(self.loaded):
            return self.flavor == "function"
        return params.keys() <= declared_params(self.loaded).keys()

    def adapter(self, params: dict[str, Any]) -> Adapter:
        try:
            adapter = (pyfunc if _is_pyfunc(self.loaded) else adapt)(self.loaded, params)
        except PseudoOddsError:
            raise
        except (AttributeError, ValueError) as error:
            raise PseudoOddsError(f"Cannot read the model. Is it fitted? {gist(error)}") from error
        return replace(adapter, prediction_column=self.prediction_column)


@contextmanager
def opened(model: Any, env_manager: str = "local") -> Iterator[Model]:
    """The model, loaded if need be. A server started for it stops on the way out."""
    if isinstance(model, Model):
        yield model
    elif not isinstance(model, str | os.PathLike):
        yield _describe(model)
    else:
        name = without_credentials(os.fspath(model))
        with ExitStack() as stack:
            try:
                loaded = stack.enter_context(loaded_or_served(os.fspath(model), env_manager))
            except Exception as error:
                raise PseudoOddsError(
                    f"Cannot load the model {name}. Check the URI and MLFLOW_TRACKING_URI. "
                    f"{gist(error)}"
                ) from None  # the cause may hold the URI's password
            yield replace(_describe(loaded), name=name)


def _is_pyfunc(model: Any) -> bool:
    pyfuncs = sys.modules.get("mlflow.pyfunc")
    return pyfuncs is not None and isinstance(model, pyfuncs.PyFuncModel)


def _describe(model: Any) -> Model:
    if _is_pyfunc(model):
        model_id, run_id = getattr(model.metadata, "model_id", None), model.metadata.run_id
        if model_id:
            name = f"models:/{model_id}"
        else:
            name = f"runs:/{run_id}/{model.metadata.artifact_path}" if run_id else "pyfunc model"
        return Model(model, name, flavor_of(model), model_id)
    if hasattr(model, "__name__") or library(model) in ("mlflow", "functools"):
        return Model(model, getattr(model, "__name__", "function"), "function")
    final = split(model)[1]
    name = type(model).__name__
    return Model(
        model, name if final is model else f"{name} of {type(final).__name__}", library(final)
    )
