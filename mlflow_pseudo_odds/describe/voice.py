"""How sentences name the thing explained."""

from dataclasses import dataclass

from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import scale_of
from mlflow_pseudo_odds.results.summary import Finding, FindingKind, Provenance
from mlflow_pseudo_odds.scales import Scale

_SAYS_NOTHING_ALONE = {"yes", "no", "y", "n", "true", "false", "t", "f"}


@dataclass(frozen=True)
class Voice:
    scale: Scale
    target: str | None
    """None also where the output is not on the target's scale, and must not take its name."""
    target_class: Value | None
    many_classes: bool = False

    @classmethod
    def of(cls, provenance: Provenance, target_class: Value | None) -> "Voice":
        target = provenance.target if provenance.predicts_target else None
        return cls(scale_of(provenance), target, target_class, provenance.task == "multiclass")

    @property
    def event(self) -> str | None:
        """`bad`, `BAD = 1` or `class 1`. For a regression, the target, if it has a name."""
        if self.target_class is None:
            return self.target
        label = str(self.target_class)
        has_letters = any(character.isalpha() for character in label)
        if has_letters and label.lower() not in _SAYS_NOTHING_ALONE:
            return label
        return f"{self.target} = {label}" if self.target else f"class {label}"

    @property
    def quantity(self) -> str:
        """`odds of bad`, `prediction of price` or `hazard`."""
        return self.scale.quantity(self.event)

    @property
    def subject(self) -> str:
        return f"the model's {self.quantity}"

    @property
    def noun(self) -> str:
        """`the odds`, for a second mention."""
        return f"the {self.scale.noun}"

    @property
    def for_class(self) -> str:
        """The opening of a sentence that would not otherwise say which of many classes it means."""
        return f"For {self.event}: " if self.many_classes else ""

    def finding(self, kind: FindingKind, feature: str | None, message: str) -> Finding:
        return Finding(kind=kind, feature=feature, target_class=self.target_class, message=message)

    def size(self, figure: float) -> str:
        return self.scale.size(figure)

    def effect(self, effect: float) -> str:
        """The figure of an effect: `x0.35`, or `-12.5` for a regression."""
        return self.scale.size(self.scale.figure(effect))

    def response(self, mean: float) -> str:
        return self.scale.response(mean)


def if_thin(rows: int, enough: int) -> str:
    """To follow a sentence that gives a figure in each of two sets of rows."""
    return f" One of those figures rests on fewer than {enough} rows." if rows < enough else ""


def sentence(words: str) -> str:
    """Only for words that start with one of ours: a feature's name keeps its letter case."""
    return f"{words[0].upper()}{words[1:]}."
