"""The JSON Schemas of the stored files, made from the same definitions as the code.

Run as a module to write them into the package.
"""

import json
from pathlib import Path
from typing import Any

from mlflow_pseudo_odds.options import Policy
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.record import Record
from mlflow_pseudo_odds.results.summary import Summary
from mlflow_pseudo_odds.scales import SCALES

FOLDER = Path(__file__).parents[1] / "schemas"
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    return {
        "curve.schema.json": _DIALECT | _on_any_scale(Curve),
        "summary.schema.json": _DIALECT | _on_any_scale(Summary),
        "policy.schema.json": _DIALECT | Policy.model_json_schema(),
    }


def _on_any_scale(record: type[Record]) -> dict[str, Any]:
    """A file has one scale's keys throughout."""
    definitions = {}
    scales = {name.title(): scale() for name, scale in SCALES.items() if scale.has_figures}
    for kind, scale in scales.items():
        schema = record.model_json_schema(by_alias=False, ref_template=f"#/$defs/{kind}{{model}}")
        for name, part in (schema.pop("$defs") | {record.__name__: schema}).items():
            properties = {scale.key(key): v for key, v in part["properties"].items()}
            definitions[kind + name] = part | {
                "properties": properties,
                "required": list(properties),
            }
    roots = [{"$ref": f"#/$defs/{kind}{record.__name__}"} for kind in scales]
    return {"title": record.__name__, "anyOf": roots, "$defs": definitions}


if __name__ == "__main__":
    for file_name, content in schemas().items():
        (FOLDER / file_name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
