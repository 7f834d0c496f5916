"""The Jinja environment. It escapes everything, so users' text stays text."""

from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mlflow_pseudo_odds import wording
from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.charts import svg
from mlflow_pseudo_odds.report.text import shorten


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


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
    environment.filters.update(percent=wording.percent, counted=wording.count)
    environment.filters["shorten"] = partial(shorten, measure=len)
    return environment
