"""The name and params that tell a run from its neighbours in MLflow's own screens."""

import re

from mlflow_pseudo_odds.report.markdown import data_text, policy_text, verdict_text
from mlflow_pseudo_odds.report.text import one_line, shorten
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.tables import row_key
from mlflow_pseudo_odds.wording import value_text

_LONGEST_VALUE = 500


def status_of(result: Result) -> str:
    verdict = result.summary.policy
    return "reviewed" if verdict is None else "passed" if verdict.passed else "failed"


def run_name(result: Result) -> str:
    """What differs between versions comes first, since a narrow column shows only the start."""
    provenance = result.summary.provenance
    name = re.sub(r"^(models|runs):/", "", provenance.model)
    if version := re.fullmatch(r"models:/([^/]+)/(\d+)/?", provenance.model):
        name = f"v{version[2]} {version[1]}"
    elif provenance.model_id and not name.startswith(provenance.model_id):  # such as an alias
        name = f"{provenance.model_id[:8]} {name}"
    return f"{shorten(one_line(name), 200, len)} (pseudo-odds)"


def run_params(result: Result) -> dict[str, str]:
    """Without these, one metric of two runs may compare other values, or another class."""
    summary = result.summary
    provenance = summary.provenance
    params = {
        "model": provenance.model,
        "data": data_text(provenance),
        "target": provenance.target,
        "class": ", ".join(value_text(label, "categorical") for label in provenance.classes),
        "baseline": summary.baseline and summary.baseline.model,
        "policy": summary.policy and policy_text(summary.policy),
        "verdict": verdict_text(result),
    }
    for row in summary.features:  # the view sorts by key, so these come after all of the above
        ends = [end for end in (row.to_value, row.from_value) if end is not None]
        texts = [value_text(end, row.kind, ends) for end in ends]
        params[f"versus/{row_key(result, row)}"] = " vs ".join(texts)
    return {
        key: shorten(one_line(text), _LONGEST_VALUE, len) for key, text in params.items() if text
    }
