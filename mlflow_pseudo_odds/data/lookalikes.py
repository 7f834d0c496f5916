"""What text of many values seems to be: an identifier, free text, dates or numbers."""

import re

import numpy as np

from mlflow_pseudo_odds.data.columns import Levels
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Identifier, Unexplainable

_SAMPLE = 50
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
    if np.mean(column.codes < 0) > 0.5:  # an identifier names every row
        return Unexplainable("Few of its values recur. Name it in features to compare those.")
    return Identifier()


def _is_prose(words: list[str]) -> bool:
    """A person's name or an address has capitals; a sentence has mostly none."""
    return len(words) >= 8 or (len(words) >= 3 and sum(map(str.islower, words)) >= 2)
