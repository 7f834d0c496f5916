"""What every rule's checker is given, and what it gives back."""

from dataclasses import dataclass, field

from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.review import ReviewNumbers
from mlflow_pseudo_odds.prepare.review.trials import Trial
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.review import Breach, Comparison
from mlflow_pseudo_odds.results.summary import OutcomesCheck, Provenance, SummaryRow
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import count, joined

MOST_NAMES = 6


@dataclass(frozen=True)
class Evidence:
    study: Study
    numbers: ReviewNumbers
    provenance: Provenance
    figures: list[SummaryRow]
    outcomes: OutcomesCheck | None
    comparison: Comparison | None
    voice: Voice

    @property
    def output(self) -> int:
        return self.study.review.output or 0

    @property
    def scale(self) -> Scale:
        return self.voice.scale

    def exceeds(self, effect: float, limit: float) -> bool:
        """An effect against a limit that is a figure. One equal to its limit passes."""
        return bool(effect > self.scale.effect(limit) + self.scale.rounding)

    def on_rows(self, checked: int) -> str:
        total = self.provenance.total_rows
        share = "all" if checked == total else f"{checked:,} of"
        return f"Checked on {share} {count(total, 'row')}"

    def on_rows_tried(self, trial: Trial) -> str:
        return self.on_rows(len(self.numbers.tried[trial].moves))

    def on_rows_of_curve(self, is_along_axis: bool) -> str:
        """Levels and missing are tried in the PDP rows."""
        return self.on_rows(self.provenance.rows if is_along_axis else self.provenance.pdp_rows)


@dataclass(frozen=True)
class Check:
    """One rule on one subject. The verdict has a sentence for each `opening`."""

    opening: str
    subject: str
    how: str = ""
    breaches: list[Breach] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    """What must be known of this subject, such as the values that were left out."""


def values_tried(trial: Trial, of_levels: bool = False) -> str:
    if trial.is_exact:
        return "on both sides of every split (exact for these rows)"
    if trial.thinned_to is None:
        return "at every level" if of_levels else "at every value in the data"
    return f"at {trial.thinned_to:,} of the data's values, from the least to the greatest"


def names(words: list[str], most: int = MOST_NAMES) -> str:
    """`a, b and c`, or `a, b and 9 more`."""
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return joined(words, "and")
