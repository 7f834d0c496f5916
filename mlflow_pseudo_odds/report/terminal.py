"""The top of the summary as plain text."""

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.text import cells, one_line, shorten, shorten_apart, wrap
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.wording import count

_LINE = 96
_WIDEST_CELL = 32
_WORDS = ("Feature", "Class", "Comparing", "Support")  # the other columns align on the right


def summary_text(result: Result, most: int = 10) -> str:
    """The verdict, the top findings and a table of the `most` important features."""
    summary = result.summary
    opening = [
        headlines.source(result),
        headlines.explained_share(result),
        *headlines.notes(result),
    ]
    review = [headlines.comparison(result) or ""]
    if summary.policy:
        review.insert(0, f"{headlines.verdict(result)}. {summary.policy.coverage}")
    findings = headlines.findings(result)[: headlines.TOP_FINDINGS]
    rows = headlines.leading_headlines(result)
    notes = [f"... and {count(len(rows) - most, 'more feature')}"] if len(rows) > most else []
    if summary.skipped:
        names = ", ".join(skipped.feature for skipped in summary.skipped)
        notes.append(shorten(one_line(f"Skipped: {names}"), _LINE, cells))
    blocks = [
        _wrapped(headlines.title(result)) + _wrapped(" ".join(filter(None, opening))),
        [line for text in review for line in _wrapped(text)],
        [line for n, f in enumerate(findings, 1) for line in _wrapped(f.message, f"{n}. ")],
        _aligned(headlines.table(result, rows[:most])) + notes,
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _wrapped(text: str, bullet: str = "") -> list[str]:
    lines = wrap(one_line(text), _LINE - len(bullet), cells)
    return [(" " * len(bullet) if n else bullet) + line for n, line in enumerate(lines)]


def _aligned(table: list[list[str]]) -> list[str]:
    columns = []
    for column in zip(*table, strict=True):
        texts = shorten_apart(list(map(one_line, column)), _WIDEST_CELL, cells)
        width = max(map(cells, texts))
        texts.insert(1, "-" * width)
        pads = [" " * (width - cells(text)) for text in texts]
        sides = (texts, pads) if column[0] in _WORDS else (pads, texts)
        columns.append([left + right for left, right in zip(*sides, strict=True)])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
