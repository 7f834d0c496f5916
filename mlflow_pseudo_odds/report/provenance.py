"""Where a result came from, as the last section of the page says it."""

from typing import Any

from mlflow_pseudo_odds.report.headlines import rows_used
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import number

_ARRAYS = {"sample_weights": "weights", "exposure": "exposure", "offset": "offset"}


def reproducing_call(provenance: Provenance) -> str:
    """Python that gives the same result. What is never stored is left as a name or `...`."""
    arguments = [_model(provenance.model, "model"), "X", *["y"] * (provenance.target is not None)]
    arguments += [f"{name}={_option(name, value)}" for name, value in provenance.options.items()]
    inside = ", ".join(arguments)
    if len(inside) > 60:
        inside = "".join(f"\n    {argument}," for argument in arguments) + "\n"
    return f"from mlflow_pseudo_odds import explain\n\nresult = explain({inside})"


def _option(name: str, value: Any) -> str:
    if name in _ARRAYS and value is True:
        return _ARRAYS[name]
    if name == "baseline":
        return _model(value, "baseline")
    if name not in ("predict_params", "baseline_options", "derived"):
        return repr(value)
    stored = value if isinstance(value, dict) else dict.fromkeys(value)  # a list has only the keys
    inner = _option if name == "baseline_options" else lambda _, each: repr(each)
    entries = (f"{k!r}: {'...' if v is None else inner(k, v)}" for k, v in stored.items())
    return f"{{{', '.join(entries)}}}"


def _model(description: str, variable: str) -> str:
    is_uri = "/" in description or "\\" in description
    return repr(description) if is_uri else variable


def facts(provenance: Provenance) -> dict[str, str]:
    clip, note = provenance.clip, provenance.engine_note
    groups = [f"{name}: {', '.join(columns)}" for name, columns in provenance.one_hot.items()]
    every = {
        "Model": f"{provenance.model} ({provenance.flavor})",
        "Model id": provenance.model_id,
        "Data": provenance.data,
        "Target": provenance.target,
        "Rows": f"{rows_used(provenance)}; {provenance.pdp_rows:,} of them for PDP and ICE",
        "Digest of the rows": provenance.data_digest,
        "Predictions from": provenance.probability_source,
        "Clipping": f"probabilities kept {number(clip)} from 0 and 1" if clip else None,
        "One-hot groups": "; ".join(groups),
        "Engine": f"{provenance.engine} ({note})" if note else provenance.engine,
        "Versions": ", ".join(f"{name} {version}" for name, version in provenance.versions.items()),
    }
    return {name: fact for name, fact in every.items() if fact}
