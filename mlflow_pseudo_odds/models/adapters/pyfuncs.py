"""Logged models: through their own library where that is all they are, else through `predict`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.mlflow_private import is_served, served_predictions
from mlflow_pseudo_odds.models.adapters import adapt
from mlflow_pseudo_odds.models.adapters.base import WITHOUT_CLASSES, Adapter
from mlflow_pseudo_odds.models.adapters.boosters import xgboost_params
from mlflow_pseudo_odds.models.adapters.estimators import held_codes
from mlflow_pseudo_odds.models.inputs import Inputs

# These flavors' pyfuncs only pass the rows on. Any other may have code that is part of the model.
_THIN_FLAVORS = ("catboost", "lightgbm", "onnx", "sklearn", "spark", "statsmodels", "xgboost")
_LOG_PROBABILITIES = ("predict_log_proba", "predict_joint_log_proba")
_STANDARD_METHODS = ("predict", "predict_proba", *_LOG_PROBABILITIES)
_TYPES = {
    "boolean": "bool",
    "datetime": "datetime64",
    "double": "float64",
    "float": "float32",
    "integer": "int32",
    "long": "int64",
    "string": "string",
}


def flavor_of(model: Any) -> str:
    loader = model.metadata.flavors["python_function"]["loader_module"]
    is_builtin = loader.startswith("mlflow.") and not loader.startswith("mlflow.pyfunc")
    return loader.split(".")[1] if is_builtin else "python_function"


def declared_params(model: Any) -> dict[str, Any]:
    schema = model.metadata.get_params_schema()
    return {param.name: param.default for param in schema.params} if schema else {}


def pyfunc(model: Any, params: dict[str, Any]) -> Adapter:
    defaults = declared_params(model)
    if undeclared := params.keys() - defaults.keys():
        raise PseudoOddsError(
            f"The model's signature does not declare {listing(sorted(undeclared))}, so MLflow "
            "would drop it from predict_params. Log the model with that parameter, or remove it."
        )
    flavor, registered = flavor_of(model), _as_registered(model, params)
    if flavor not in _THIN_FLAVORS or _method(model) not in _STANDARD_METHODS or is_served(model):
        from mlflow import MlflowException

        with suppress(MlflowException):  # it is no PythonModel
            codes = held_codes(vars(model.unwrap_python_model()).values(), adapt)
            return replace(registered, inputs=replace(registered.inputs, codes=codes))
        return registered
    raw = model.get_raw_model()
    if flavor == "xgboost":  # the only one of these flavors that passes its params on
        params = {k: v for k, v in defaults.items() if k in xgboost_params(raw)} | params
    native = adapt(raw, params)
    return replace(
        native,
        inputs=_combined(native.inputs, registered.inputs),
        labels=native.labels or getattr(raw, "predict", None),
        registered=replace(
            registered,
            scale=registered.scale or ("value" if native.scale in WITHOUT_CLASSES else None),
            source=f"{registered.source}, from which {native.source} differs",
            is_remote=native.is_remote,
        ),
    )


def _method(model: Any) -> str:
    return model.metadata.flavors["python_function"].get("predict_fn", "predict")


def _as_registered(model: Any, params: dict[str, Any]) -> Adapter:
    signature, method = _signature_inputs(model), _method(model)
    takes_lists = _takes_lists(model.metadata.get_input_schema())

    def predict(rows: Any) -> Any:
        rows = np.asarray(rows).tolist() if takes_lists else _as_signed(rows, signature)
        if is_served(model):
            output = served_predictions(model, rows, params or None)
        else:
            output = model.predict(rows, params=params or None)
        return softmax(output, axis=1) if method in _LOG_PROBABILITIES else output

    return Adapter(
        predict,
        f"the {'served ' if is_served(model) else ''}pyfunc's {method}",
        scale="probability" if method in _STANDARD_METHODS[1:] else None,
        is_remote=is_served(model),
        inputs=signature,
    )


def _takes_lists(schema: Any) -> bool:
    """Whether each row is a list, as under the type hint list[list[float]]."""
    is_single = schema is not None and len(schema.inputs) == 1 and not schema.has_input_names()
    return is_single and type(schema.inputs[0].type).__name__ == "Array"


def _signature_inputs(model: Any) -> Inputs:
    schema = model.metadata.get_input_schema()
    if schema is None:
        return Inputs()
    specs = schema.inputs
    if schema.is_tensor_spec() and len(specs) == 1:
        width = specs[0].shape[-1] if len(specs[0].shape) == 2 else -1
        dtype = specs[0].type if specs[0].type.kind in "biuf" else None
        return Inputs(width=width if width > 0 else None, as_array=True, array_dtype=dtype)
    if schema.has_input_names():
        types = {str(spec.name): getattr(spec.type, "name", "") for spec in specs}
    elif hasattr(specs[0].type, "properties"):  # from a type hint such as list[Applicant]
        specs = specs[0].type.properties
        types = {spec.name: getattr(spec.dtype, "name", "") for spec in specs}
    else:  # a single one may be a whole row, as from list[dict]
        return Inputs(width=len(specs) if len(specs) > 1 else None)
    return Inputs(
        names=list(types),
        labels={str(spec.name): spec.name for spec in specs},
        types={n: _TYPES.get(t, t) for n, t in types.items() if t in (*_TYPES, *_TYPES.values())},
        optional=frozenset(str(spec.name) for spec in specs if not spec.required),
    )


def _combined(native: Inputs, signature: Inputs) -> Inputs:
    """The library's order of columns, with the signature's spelling and types."""
    if native.names is None:
        signed = dict(zip(native.keys, signature.names or native.keys, strict=False))
        return replace(
            native.renamed(signed),
            labels=signature.labels,
            names=signature.names,
            types=signature.types,
            width=native.width or signature.width,
            as_array=native.as_array or signature.as_array,
            array_dtype=native.array_dtype or signature.array_dtype,
        )
    if native.spaces_as_underscores and signature.names:
        spelling = {name.replace(" ", "_"): name for name in signature.names}
        names = [spelling.get(name, name) for name in native.names]
        native = native.renamed(dict(zip(native.names, names, strict=True)))
        native = replace(native, names=names, spaces_as_underscores=False)
    return replace(native, types=signature.types)


def _as_signed(rows: Any, signature: Inputs) -> Any:
    """The same values, in the only form in which MLflow lets them past the signature."""
    if signature.names and isinstance(rows, np.ndarray):
        rows = pd.DataFrame(rows, columns=list(signature.labels.values()))
    if not isinstance(rows, pd.DataFrame):
        return rows
    casts = {}
    for label, dtype in rows.dtypes.items():
        wanted = signature.types.get(str(label), "")
        if wanted and dtype.name == "category":
            casts[label] = object if wanted == "string" or rows[label].hasnans else wanted
        elif wanted == "bool" and dtype.kind != "O" and dtype.name != "bool":
            casts[label] = object
        elif wanted.startswith("int") and dtype.kind == "f" and not rows[label].hasnans:
            casts[label] = wanted  # floats pass only in a batch that holds a missing value
    return rows.astype(casts) if casts else rows
