"""The table of a feature's charts: how each is drawn, what it needs, and when the report has it."""

from collections.abc import Callable
from typing import NamedTuple

from mlflow_pseudo_odds.report.charts import published
from mlflow_pseudo_odds.report.charts.groups import groups_panel
from mlflow_pseudo_odds.report.charts.odds import odds_panel
from mlflow_pseudo_odds.report.charts.response import observed_bins, observed_panel, pdp_panel
from mlflow_pseudo_odds.report.charts.slopes import derivative_panel, rectangles_panel, slopes_panel
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.panel import Panel

REPORT_ICE_LINES = 40


class Need(NamedTuple):
    is_met: Callable[[View], object]
    remedy: str


class Look(NamedTuple):
    """The choices that some kinds offer."""

    centered: bool = True
    ice_lines: int | None = None
    """None is all that were stored."""


class Kind(NamedTuple):
    panel: Callable[[View, Look], Panel]
    needs: tuple[Need, ...] = ()
    in_report: Callable[[View], bool] = lambda _: True
    """Given that its needs are met."""
    one_class: bool = False
    """It uses colour itself, so each class takes a panel of its own."""
    as_published: tuple[str, published.Marks] | None = None

    def obstacle(self, view: View) -> str | None:
        return next((need.remedy for need in self.needs if not need.is_met(view)), None)


_INSTEAD = "Plot 'odds' or 'pdp'."
_FIGURES = Need(
    lambda view: view.lead.pseudo_odds,
    "the model gives only labels, so it has no odds. "
    "Plot 'pdp' or 'ice', or log the model so that it gives probabilities.",
)
_SLOPES = (
    _FIGURES,
    Need(lambda view: view.curve.kind != "categorical", f"levels have no slope. {_INSTEAD}"),
    Need(
        lambda view: view.lead.slopes and len(view.curve.grid) > 1,
        f"a single value has no slope. {_INSTEAD}",
    ),
)
_ICE = Need(
    lambda view: view.lead.ice,
    "no ICE lines were stored. Explain the model again with ice_lines above 0.",
)
_GROUPS = Need(
    lambda view: view.lead.groups,
    "it has no subgroups. Explain the model again with by= naming another column.",
)
_TARGETS = (
    Need(
        lambda view: view.provenance.predicts_target,
        f"the model's output is not on the target's scale. {_INSTEAD}",
    ),
    Need(
        lambda view: observed_bins(view, view.series[0]),
        "it needs the targets, and at least min_rows rows in a bin. Give explain its y.",
    ),
)

# In the report's order.
KINDS = {
    "odds": Kind(
        lambda view, _: odds_panel(view),
        (_FIGURES,),
        as_published=("Pseudo odds", published.odds_marks),
    ),
    "pdp": Kind(
        lambda view, look: pdp_panel(view, look.centered, ice=0),
        in_report=lambda view: not view.lead.ice,
    ),
    "ice": Kind(lambda view, look: pdp_panel(view, look.centered, look.ice_lines), (_ICE,)),
    "observed": Kind(lambda view, _: observed_panel(view), _TARGETS),
    "slopes": Kind(
        lambda view, _: slopes_panel(view),
        _SLOPES,
        in_report=lambda _: False,
        as_published=("Pseudo odds ratio per unit", published.slope_marks),
    ),
    "rectangles": Kind(
        lambda view, _: rectangles_panel(view),
        _SLOPES,
        in_report=lambda view: not view.in_rows,
        one_class=True,
        as_published=("Odds ratio rectangles", published.rectangle_marks),
    ),
    "derivative": Kind(
        lambda view, look: derivative_panel(view, look.ice_lines),
        (*_SLOPES, _ICE),
        in_report=lambda view: "both_ways" in view.lead.flags,
    ),
    "groups": Kind(lambda view, _: groups_panel(view), (_FIGURES, _GROUPS), one_class=True),
}


def report_panels(view: View, names: tuple[str, ...] = tuple(KINDS)) -> list[Panel]:
    """Those of the named kinds that the report has. Without figures, the shares are not centred."""
    look = Look(bool(view.lead.pseudo_odds), REPORT_ICE_LINES // len(view.series))
    kinds = [KINDS[name] for name in names]
    return [k.panel(view, look) for k in kinds if not k.obstacle(view) and k.in_report(view)]


def published_panels(view: View) -> list[Panel]:
    """In the article's order."""
    names = ("slopes", "rectangles", "odds") if view.lead.published else ()
    kinds = filter(None, (KINDS[name].as_published for name in names))
    return [published.published_panel(view, *each) for each in kinds]
