"""The Jinja environment. It escapes everything, so users' text stays text."""

from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mlflow_pseudo_odds import wording
from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.drawing import svg
from mlflow_pseudo_odds.report.text import capitalised, shorten


def render(template: str, **context: Any) -> Markup:
    return Markup(_environment().get_template(template).render(**context))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(headlines=headlines, svg=svg)
    environment.filters.update(
        percent=wording.percent, counted=wording.count, shorten=shorten, capitalised=capitalised
    )
    environment.filters["level"] = partial(wording.value_text, kind="categorical")
    return environment
