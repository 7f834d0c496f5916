"""How sentences name the thing explained and the size of an effect."""

from dataclasses import dataclass

from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import scale_of
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import factor, number, percent, signed

_SAYS_NOTHING_ALONE = {"yes", "no", "y", "n", "true", "false", "t", "f"}


@dataclass(frozen=True)
class Voice:
    scale: Scale
    target: str | None
    target_class: Value | None
    many_classes: bool = False

    @classmethod
    def of(cls, provenance: Provenance, target_class: Value | None) -> "Voice":
        return cls(
            scale_of(provenance), provenance.target, target_class, provenance.task == "multiclass"
        )

    @property
    def event(self) -> str:
        """`bad`, `BAD = 1` or `class 1`."""
        label = str(self.target_class)
        has_letters = any(character.isalpha() for character in label)
        if has_letters and label.lower() not in _SAYS_NOTHING_ALONE:
            return label
        return f"{self.target} = {label}" if self.target else f"class {label}"

    @property
    def subject(self) -> str:
        """`the model's odds of bad`, or `the model's prediction of price`."""
        if self.scale.regression:
            return "the model's prediction" + (f" of {self.target}" if self.target else "")
        return f"the model's odds of {self.event}"

    @property
    def for_class(self) -> str:
        """The opening of a sentence that would not otherwise say which of many classes it means."""
        return f"For {self.event}: " if self.many_classes else ""

    @property
    def noun(self) -> str:
        return "the prediction" if self.scale.regression else "the odds"

    def verb(self, plural: str) -> str:
        """The verb in agreement with `subject` and `noun`: odds rise, a prediction rises."""
        if not self.scale.regression:
            return plural
        return "is" if plural == "are" else f"{plural}s"

    def size(self, figure: float) -> str:
        """`x0.35`, or `-12.5` for a regression."""
        return signed(figure) if self.scale.regression else factor(figure)

    def amount(self, effect: float) -> str:
        """The size of an additive effect without its direction: `x1.40`, or `12.5`."""
        figure = self.scale.figure(abs(effect))
        return signed(figure).lstrip("+") if self.scale.regression else factor(figure)

    def moves(self, effect: float) -> str:
        """`rise x1.40` or `fall x0.71`; `rises by 12.5` for a regression."""
        verb = self.verb("rise" if effect > 0 else "fall")
        if self.scale.regression:
            return f"{verb} by {self.amount(effect)}"
        return f"{verb} {self.size(self.scale.figure(effect))}"

    def stands(self, figure: float) -> str:
        """`are x0.35`, or `is 12.5 lower` for a regression."""
        if self.scale.regression and abs(figure) <= self.scale.rounding:
            return "is the same"
        if self.scale.regression:
            return f"is {self.amount(figure)} {'lower' if figure < 0 else 'higher'}"
        return f"are {self.size(figure)}"

    def response(self, mean: float) -> str:
        """An average prediction: `35%`, or a number for a regression."""
        return number(mean) if self.scale.regression else percent(mean)


def sentence(words: str) -> str:
    """Only for words that start with one of ours: a feature's name keeps its letter case."""
    return f"{words[0].upper()}{words[1:]}."
