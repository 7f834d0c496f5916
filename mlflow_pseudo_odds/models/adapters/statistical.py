"""Fitted statsmodels results, with or without a formula, and with or without their data."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.models.adapters.base import Adapter, Offset
from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.scales import Family

_COUNTS = ("Poisson", "NegativeBinomial", "GeneralizedPoisson", "ZeroInflated")
_KEEP_THEIR_OFFSETS = ("GeneralizedPoisson", "NegativeBinomialP")
# Not of a sum, since log(cost + 1) multiplies nothing.
_LOG_TARGET = re.compile(r"(?:\w+\.)?log(?P<base>2|10)?\(\s*(?P<of>Q\(.*\)|[\w\s/*.]+?)\s*\)")
_ROWWISE_CALL = re.compile(r"\b(C|I|Q|bs|cc|cr|te|center|standardize|np\.(log\w*|sqrt|exp))\(")
# A quoted name, or a bare one that is no function, attribute, keyword or part of a string.
_NAME = re.compile(
    r"""Q\(\s*(['"])(?P<quoted>.*?)\1\s*\)|`(?P<ticked>.*?)`|'.*?'|".*?"|"""
    r"(?<![\w.])(?P<bare>\w+)\b(?!\s*(?:\(|=[^=]))"
)


def statsmodels(results: Any) -> Adapter:
    model = results.model
    name, family = type(model).__name__, type(getattr(model, "family", None)).__name__
    link = getattr(getattr(model, "family", model), "link", None)
    link_name = type(link).__name__.lower()  # older releases also spell links in lower case
    is_usual = link_name in ("nonetype", "identity", "logit" if _is_binary(model) else "log")
    # These two would add the offsets of the training rows to any others.
    neutral = {"offset": 0, "exposure": 1} if name in _KEEP_THEIR_OFFSETS else {}
    adapter = Adapter(
        partial(results.predict, **neutral),
        f"{name}.predict",
        "value",
        offset=Offset(
            fitted=sum(bool(np.any(getattr(model, key, 0))) for key in ("offset", "exposure")),
            is_known=not name.startswith(("Truncated", "Hurdle")),
            transform=None if is_usual or link is None else (link, link.inverse),
        ),
        inputs=_inputs(results),
        estimator=results,
    )
    linear = partial(results.predict, which="linear")
    if _is_binary(model) or name in ("MNLogit", "OrderedModel"):
        margin = linear if name in ("Logit", "GLM") else None
        return replace(adapter, scale="probability", margin=margin, classes=_classes(model))
    if name == "PHReg":
        log_hazard = partial(_log_hazard, results)
        return replace(adapter, predict=log_hazard, scale="log_rate", family="hazard")
    if name.startswith(_COUNTS) or link_name == "log":
        counts = name.startswith(_COUNTS) or family.startswith(_COUNTS)
        multiplied: Family = "rate" if counts else "mean"
        margin = linear if name in ("GLM", "Poisson", "NegativeBinomial") else None
        return replace(adapter, scale="rate", family=multiplied, margin=margin)
    target = str(getattr(model, "formula", None) or "").partition("~")[0].strip()
    if logarithm := _LOG_TARGET.fullmatch(target):
        return replace(
            adapter,
            scale="log_rate",
            family="mean",
            log_base=float(logarithm["base"] or np.e),
            offset=replace(adapter.offset, is_known=not logarithm["base"]),
            predicts_target=bool(re.fullmatch(r"Q\(.*\)|[\w.]+", logarithm["of"])),
        )
    return replace(adapter, predicts_target=not re.match(r"(?!Q\()[\w.]+\(", target))


def _is_binary(model: Any) -> bool:
    family = type(getattr(model, "family", None)).__name__
    return family == "Binomial" or type(model).__name__ in ("Logit", "Probit")


def _log_hazard(results: Any, rows: Any) -> Any:
    """Not by `predict`, which fails once the fit has been saved: its formula gains an intercept."""
    if design := _design(results.model.data):
        from patsy import dmatrix

        terms = dmatrix(design, rows, NA_action="raise", return_type="dataframe")
        rows = terms.drop(columns="Intercept", errors="ignore")
    elif hasattr(results.model, "formula"):
        return results.predict(exog=rows).predicted_values
    return np.asarray(rows, float) @ np.asarray(results.params)


def _design(data: Any) -> Any:
    """patsy's record of a formula's terms, if there is one."""
    design = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    return design if hasattr(design, "factor_infos") else None


def _inputs(results: Any) -> Inputs:
    model = results.model
    if formula := getattr(model, "formula", None):
        terms = str(formula).partition("~")[2]
        used = _names(terms)
        return Inputs(
            [name for name in map(str, model.data.frame.keys()) if name in used],
            known_levels=_factor_levels(model.data),
            is_rowwise=not re.search(r"\w[(\[]|\.index", _ROWWISE_CALL.sub("", terms)),
        )
    coefficients = len(getattr(results, "_results", results).params) - getattr(model, "k_extra", 0)
    width = coefficients if model.exog is None else model.exog.shape[1]
    names = None
    if isinstance(model.data.orig_exog, pd.DataFrame):
        names = [str(name) for name in model.data.orig_exog.columns]
    elif type(model.data).__name__ == "PandasData":  # without its data, it may have cached them
        names = [str(name) for name in getattr(model.data, "xnames", None) or []][:width] or None
    inputs = Inputs(names, width, as_array=True, is_rowwise=True)
    return replace(inputs, numeric=frozenset(inputs.keys))


def _names(code: str) -> set[str]:
    found = (match["quoted"] or match["ticked"] or match["bare"] for match in _NAME.finditer(code))
    return set(filter(None, found))


def _factor_levels(data: Any) -> dict[str, list[Any]]:
    """The levels of the terms that are a column as it stands, such as `job` or `C(race)`."""
    levels: dict[str, list[Any]] = {}
    for factor, info in getattr(_design(data), "factor_infos", {}).items():
        term = re.fullmatch(r"(?:C\()?(Q\(.*?\)|\w+)(?:,.*\)|\))?", factor.name())
        if term and info.type == "categorical":
            levels |= {name: list(info.categories) for name in _names(term[1])}
    return levels


def _classes(model: Any) -> list[Any] | None:
    """A binomial formula on text models its *first* level, which is easily taken for the second."""
    if hasattr(model, "labels"):  # OrderedModel
        return list(model.labels)
    if hasattr(model, "_ynames_map"):  # MNLogit
        return [_label(re.sub(r"^.*\[(.*)\]$", r"\1", str(n))) for n in model._ynames_map.values()]
    names = getattr(model, "endog_names", None)
    if isinstance(names, list) and len(names) == 2 and hasattr(model, "family"):
        levels = [re.fullmatch(r".*\[(.*)\]", name) for name in reversed(names)]
        if all(levels):
            return [_label(level[1]) for level in levels if level]
    return None


def _label(text: str) -> Any:
    """statsmodels keeps its classes only as text."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(kind(text)) == text:
                return kind(text)
    return {"False": False, "True": True}.get(text, text)
