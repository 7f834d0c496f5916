"""The Jinja environment. It escapes everything, so users' text stays text."""

import re
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mlflow_pseudo_odds import wording
from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.drawing import svg
from mlflow_pseudo_odds.report.entry import OUTCOMES
from mlflow_pseudo_odds.report.text import UNPRINTABLE, capitalised


def render(template: str, **context: Any) -> Markup:
    return Markup(UNPRINTABLE.sub(" ", _environment().get_template(template).render(**context)))


def _breakable(name: str) -> Markup:
    """A long name may break between its words, however they are joined."""
    return Markup("<wbr>").join(re.split(r"(?<=[_./])|(?<=[a-z])(?=[A-Z])", name))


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
    environment.globals.update(headlines=headlines, svg=svg, OUTCOMES=OUTCOMES)
    environment.filters.update(percent=wording.percent, counted=wording.count)
    environment.filters.update(capitalised=capitalised, breakable=_breakable)
    environment.filters["level"] = partial(wording.value_text, kind="categorical")
    return environment
