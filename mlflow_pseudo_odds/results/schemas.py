"""The JSON Schemas of the stored files, made from the same definitions as the code.

Run as a module to write them into the package.
"""

import json
from pathlib import Path
from typing import Any

from mlflow_pseudo_odds.options import Policy
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.record import Record, stored_key
from mlflow_pseudo_odds.results.summary import Summary

FOLDER = Path(__file__).parents[1] / "schemas"
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    return {
        "curve.schema.json": _DIALECT | _of_either_kind(Curve),
        "summary.schema.json": _DIALECT | _of_either_kind(Summary),
        "policy.schema.json": _DIALECT | Policy.model_json_schema(),
    }


def _of_either_kind(record: type[Record]) -> dict[str, Any]:
    """A file has the keys of odds throughout, or those of a regression."""
    definitions = {}
    for kind, regression in (("Odds", False), ("Effect", True)):
        schema = record.model_json_schema(by_alias=False, ref_template=f"#/$defs/{kind}{{model}}")
        for name, part in (schema.pop("$defs") | {record.__name__: schema}).items():
            properties = {stored_key(key, regression): v for key, v in part["properties"].items()}
            definitions[kind + name] = part | {
                "properties": properties,
                "required": list(properties),
            }
    roots = [{"$ref": f"#/$defs/{kind}{record.__name__}"} for kind in ("Odds", "Effect")]
    return {"title": record.__name__, "anyOf": roots, "$defs": definitions}


if __name__ == "__main__":
    for file_name, content in schemas().items():
        (FOLDER / file_name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
