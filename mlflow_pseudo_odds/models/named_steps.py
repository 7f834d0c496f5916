"""The steps of category-encoders, feature-engine and skrub, which find their columns by name."""

from dataclasses import dataclass
from typing import Any, Literal

# As a number grows, each column made of it goes one way; or they name its bin; or anything.
Shape = Literal["one way", "bins", "any"]

# Classes that treat each column alone. A subclass lives in another library, and may do anything.
_CATEGORY_ENCODERS = {
    "BackwardDifferenceEncoder",
    "BaseNEncoder",
    "BinaryEncoder",
    "CatBoostEncoder",
    "CountEncoder",
    "GLMMEncoder",
    "GrayEncoder",
    "HelmertEncoder",
    "JamesSteinEncoder",
    "LeaveOneOutEncoder",
    "MEstimateEncoder",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialEncoder",
    "QuantileEncoder",
    "RankHotEncoder",
    "SumEncoder",
    "TargetEncoder",
    "WOEEncoder",
}
_FEATURE_ENGINE_ENCODERS = {
    "CountFrequencyEncoder",
    "MeanEncoder",
    "OrdinalEncoder",
    "WoEEncoder",
}
_IMPUTERS = {
    "AddMissingIndicator",
    "ArbitraryNumberImputer",
    "CategoricalImputer",
    "EndTailImputer",
    "MeanMedianImputer",
}
_RISING = {
    "ArbitraryOutlierCapper",
    "ArcsinTransformer",
    "BoxCoxTransformer",
    "LogCpTransformer",
    "LogTransformer",
    "MeanNormalizationScaler",
    "Winsorizer",
    "YeoJohnsonTransformer",
}
_BINNING = {
    "ArbitraryDiscretiser",
    "EqualFrequencyDiscretiser",
    "EqualWidthDiscretiser",
    "GeometricWidthDiscretiser",
}
_OTHER_FEATURE_ENGINE = {
    "CyclicalFeatures",
    "DatetimeFeatures",
    "DecisionTreeDiscretiser",
    "DecisionTreeEncoder",
    "OneHotEncoder",  # it keeps no list of the levels that it leaves out
    "PowerTransformer",
    "RareLabelEncoder",
    "ReciprocalTransformer",
}

_SKRUB_ON_NUMBERS = {"DropUninformative", "PassThrough", "ToFloat", "ToFloat32"}


@dataclass(frozen=True)
class Treatment:
    """What a step does to its columns, which are given by position."""

    sources: list[int]
    """For each column that it gives, the one that alone decides it."""
    recoded: set[int]
    """Their values are no longer the user's."""
    levels: dict[int, list[Any]]
    numbers: set[int]
    """These must be numbers."""
    shapes: dict[int, Shape]
    """Of the columns that it treats. The others pass as they are."""


def treatment(step: Any) -> Treatment | None:
    """None unless the step is known to treat each column alone."""
    try:
        return _treatment(step)
    except AttributeError:  # another release of its library. Unknown steps are only slower.
        return None


def _treatment(step: Any) -> Treatment | None:
    library, _, module = type(step).__module__.partition(".")
    name = type(step).__name__
    if library == "skrub" and name in ("TableVectorizer", "Cleaner"):
        return _vectorized(step)
    if library == "category_encoders" and name in _CATEGORY_ENCODERS:
        return _by_name(step, step.cols, "any", _encoded_levels(step))
    if library != "feature_engine":
        return None
    if module.startswith("selection"):
        return _by_name(step, [], "one way", {})
    if name in _FEATURE_ENGINE_ENCODERS:
        return _by_name(step, step.variables_, "any", step.encoder_dict_)
    if name in _IMPUTERS | _RISING:
        return _by_name(step, step.variables_, "one way", {})
    if name in _BINNING | _OTHER_FEATURE_ENGINE:
        return _by_name(step, step.variables_, "bins" if name in _BINNING else "any", {})
    return None


def _by_name(
    step: Any, treated: list[Any], shape: Shape, levels: dict[Any, Any]
) -> Treatment | None:
    """A new column is named after the one that it is made of, as `job_sales` after `job`."""
    position = {str(name): p for p, name in enumerate(step.feature_names_in_)}
    prefixes = {f"{name}_": position[str(name)] for name in treated}
    sources = []
    for name in map(str, step.get_feature_names_out()):
        found = [p for prefix, p in prefixes.items() if name.startswith(prefix)]
        found = [position[name]] if name in position else found
        if len(found) != 1:
            return None
        sources.append(found[0])
    own, kind = set(prefixes.values()), type(step).__name__
    return Treatment(
        sources=sources,
        shapes=dict.fromkeys(own, shape),
        recoded=set() if kind in _IMPUTERS else own,
        numbers=own if kind in _RISING | _BINNING | {"MeanMedianImputer"} else set(),
        levels={position[str(name)]: list(seen) for name, seen in levels.items()},
    )


def _encoded_levels(encoder: Any) -> dict[Any, list[Any]]:
    mapping = (getattr(encoder, "ordinal_encoder", None) or encoder).mapping
    if isinstance(mapping, dict):
        return {name: table.index.tolist() for name, table in mapping.items()}
    return {each["col"]: list(each["mapping"].keys()) for each in mapping}


def _vectorized(step: Any) -> Treatment | None:
    """skrub hands each column alone to a chain of steps."""
    chains = step.all_processing_steps_
    libraries = {type(s).__module__.partition(".")[0] for chain in chains.values() for s in chain}
    if not libraries <= {"builtins", "skrub", "sklearn"}:
        return None
    position = {name: p for p, name in enumerate(chains)}
    source = getattr(step, "output_to_input_", {})
    levels = {
        position[name]: each.categories_[0].tolist()
        for name, chain in chains.items()
        if any(type(s).__name__ == "CleanNullStrings" for s in chain)  # so it came as text
        for each in chain
        if type(each).__name__ in ("OneHotEncoder", "OrdinalEncoder")
    }
    sources = [position[source.get(name, name)] for name in step.all_outputs_]
    shapes: dict[int, Shape] = {
        position[name]: "any"
        for name, chain in chains.items()
        if not {type(s).__name__ for s in chain if not isinstance(s, dict)} <= _SKRUB_ON_NUMBERS
    }
    return Treatment(sources, set(position.values()), levels, set(), shapes)
