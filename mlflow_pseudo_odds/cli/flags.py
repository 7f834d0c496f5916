"""A flag for each option, made from the options' one declaration."""

import json
from collections.abc import Callable
from typing import Any

import click

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import Options

Command = Callable[..., Any]

_SWITCHES = ("charts", "progress", "held_out")
_LISTS = ("features", "categorical", "label_list", "pairs")
_MAPPINGS = (
    "one_hot",
    "special_values",
    "derived",
    "score",
    "predict_params",
    "grids",
    "references",
    "baseline_options",
)
_ROW_COUNTS = ("max_rows", "pdp_rows", "ice_lines")
_METAVARS = {
    **dict.fromkeys(_LISTS, "A,B"),
    **dict.fromkeys(_MAPPINGS, "JSON"),
    **dict.fromkeys(_ROW_COUNTS, "N|all"),
    **dict.fromkeys(("min_rows", "grid_points", "seed", "n_jobs"), "N"),
    **dict.fromkeys(("sample_weights", "exposure", "offset", "by"), "COLUMN"),
    "pairs": "N|A,B",
    "baseline": "URI",
    "policy": "FILE",
}
FILE_FLAGS = {
    "encoding": "The text encoding of the data file. Default: UTF-8.",
    "na_values": "A cell that means missing, such as '?'. Repeat for several.",
    "date_format": "How the file spells dates, such as %d/%m/%Y.",
    "decimal": "The file's decimal mark, where 1.234 could be read two ways.",
    "sheet": "The Excel sheet to read, where several fit.",
}


def with_options(command: Command, spelt: dict[str, str | None] | None = None) -> Command:
    """`spelt` gives some options another flag, or none."""
    for name, field in reversed(Options.model_fields.items()):
        if not (flag := (spelt or {}).get(name, name.replace("_", "-"))):
            continue
        help_text = (field.description or "").replace(" None means all.", "")
        if isinstance(field.default, int | str) and name not in _SWITCHES:
            help_text += f" Default: {field.default}."
        if name in _SWITCHES:
            add = click.option(f"--{flag}/--no-{flag}", default=None, help=help_text)
        else:
            add = click.option(
                f"--{flag}",
                name,
                multiple=name in _LISTS,
                metavar=_METAVARS.get(name),
                help=help_text,
            )
        command = add(command)
    for name, help_text in reversed(FILE_FLAGS.items()):
        flag = name.replace("_", "-")
        command = click.option(f"--{flag}", multiple=name == "na_values", help=help_text)(command)
    return command


def options_from(flags: dict[str, Any]) -> dict[str, Any]:
    """The options that were given. An empty value, as `mlflow run` passes, is not given."""
    given = {
        name: flags[name] for name in Options.model_fields if flags.get(name) not in (None, "", ())
    }
    try:
        options = {name: _parse(name, value) for name, value in given.items()}
        Options.parse(options | {"policy": None})  # a faulty policy file is no usage error
    except json.JSONDecodeError as error:
        raise click.UsageError(f"{error.doc!r} is not JSON: {error.msg}.") from None
    except PseudoOddsError as error:
        raise click.UsageError(str(error)) from None
    return options


def _parse(name: str, value: Any) -> Any:
    if name in _MAPPINGS:
        return json.loads(value)
    if name in _ROW_COUNTS and value.lower() in ("all", "none"):
        return None
    if name not in _LISTS:
        return value
    # A JSON list is the way to give a name that holds a comma.
    lists = [
        json.loads(each) if each.startswith(('["', "[[")) else [n.strip() for n in each.split(",")]
        for each in value
    ]
    if name != "pairs" or isinstance(lists[0][0], list):
        return [item for each in lists for item in each]
    return lists[0][0] if len(lists) == len(lists[0]) == 1 else lists
