"""What a column of many values seems to be: an identifier, free text, or dates kept as text."""

import re

import numpy as np

from mlflow_pseudo_odds.data.columns import Levels, Numbers
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Identifier, Unexplainable

FEWEST_IDENTIFIERS = 100
_SAMPLE = 50
_NAMED_AS_ONE = re.compile(r"(?i:(^|[\W_])(id|key|mrn|ssn|uid))$|[a-z]I[dD]$")
_MOMENT = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"(,?[ T]\d\d?:\d\d.*)?|\d\d?:\d\d(:[\d.]+)?"
)
_FRACTION = re.compile(r"[-+$€£]?[\d,]*[.,]\d+ ?%?")


def why_text_is_skipped(column: Levels) -> Unexplainable:
    """For text that has too many values to be levels."""
    texts = [str(level).strip() for level in column.levels[:: len(column.levels) // _SAMPLE + 1]]
    if np.mean([bool(_MOMENT.fullmatch(text)) for text in texts]) > 0.9:
        return Unexplainable(
            "It holds timestamps as text. To explain it, give the model a column of dates."
        )
    if np.mean([bool(_FRACTION.fullmatch(text)) for text in texts]) > 0.5:
        return Unexplainable(
            "It holds numbers as text. To explain it, give the model a column of numbers."
        )
    has_stock_phrases = np.count_nonzero(column.counts >= FEW_ROWS) >= 3
    if has_stock_phrases or np.mean([_is_prose(text.split()) for text in texts]) > 0.5:
        return Unexplainable("It is free text. Name it in features to compare what recurs in it.")
    return Identifier("few of its values recur")


def _is_prose(words: list[str]) -> bool:
    """A person's name or an address has capitals; a sentence has mostly none."""
    return len(words) >= 8 or (len(words) >= 3 and sum(map(str.islower, words)) >= 2)


def is_identifier(column: Numbers) -> bool:
    """Whole numbers that are named as one, are all long and distinct, or never collide."""
    values = column.values
    if column.ruler.measure != "number" or len(values) < FEWEST_IDENTIFIERS or not column.is_whole:
        return False
    if _NAMED_AS_ONE.search(column.name):
        return True
    rows = column.counts.sum()
    repeats = rows - len(values)
    by_chance = rows**2 / (2 * (values[-1] - values[0]))  # the fewest that measurements would have
    equally_long = values[0] >= 1e7 and values[-1] < 10 ** (np.floor(np.log10(values[0])) + 1)
    return bool(repeats <= rows / 100 and (equally_long or by_chance >= 10 * (repeats + 1)))
