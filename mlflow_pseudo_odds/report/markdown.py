"""The short block for a model version's description."""

import re
from urllib.parse import quote

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.text import one_line, shorten
from mlflow_pseudo_odds.results.result import Result

# How many findings and features to give, from the fullest block to the barest.
_LENGTHS = ((3, 5), (3, 3), (2, 3), (1, 3), (1, 0), (0, 0))
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_WORD_JOINER = "\u2060"


def summary_markdown(result: Result, link: str, most_chars: int) -> str | None:
    """The fullest block that fits, or None if not even the verdict and the link do."""
    verdict = headlines.verdict(result) or "Reviewed, with no policy"
    target = quote(link, safe="/#:?&=%@+,;")
    opening = f"**Pseudo-odds. {verdict}.** [Open the report]({target})"
    context = f"{headlines.title(result)}, on {headlines.rows_used(result.summary.provenance)}."
    context = _text(f"{context} {headlines.comparison(result) or ''}")
    rows = headlines.leading_headlines(result)
    for findings, features in _LENGTHS:
        blocks = [
            opening,
            context if features else "",
            "\n".join(f"- {_text(f.message)}" for f in result.summary.findings[:findings]),
            _table(headlines.table(result, rows[:features])),
        ]
        block = "\n\n".join(filter(None, blocks))
        if len(block) <= most_chars:
            return block
    return None


def _table(table: list[list[str]]) -> str:
    if not table:
        return ""
    # MLflow draws tables without padding, so an em space keeps the columns apart.
    lines = [[f"{_text(shorten(cell, 60, len))}\u2003" for cell in line] for line in table]
    lines.insert(1, [":---"] * len(table[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """Text that no Markdown reader takes for markup, a comment or a link."""
    text = re.sub(r"[\\`*_\[\]|~#!$]|^[-+=]", r"\\\g<0>", one_line(text).strip())
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)
    text = re.sub("[<>&]", lambda found: _ENTITIES[found[0]], text)
    # Bare addresses become links even when escaped, unless something unseen splits them.
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\w)(?=@\w+\.)", _WORD_JOINER, text)
