"""Where a result came from, as the last section of the page says it."""

from mlflow_pseudo_odds.report.headlines import rows_used
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import number


def reproducing_call(provenance: Provenance) -> str:
    """Python that gives the same result. What is never stored is left as a name or `...`."""
    arguments = [_model(provenance.model, "model"), "X", *["y"] * (provenance.target is not None)]
    for name, value in provenance.options.items():
        if name == "sample_weights":
            text = "weights" if value is True else repr(value)
        elif name == "predict_params":
            text = f"{{{', '.join(f'{key!r}: ...' for key in value)}}}"
        else:
            text = _model(value, "baseline") if name == "baseline" else repr(value)
        arguments.append(f"{name}={text}")
    inside = ", ".join(arguments)
    if len(inside) > 60:
        inside = "".join(f"\n    {argument}," for argument in arguments) + "\n"
    return f"from mlflow_pseudo_odds import explain\n\nresult = explain({inside})"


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
