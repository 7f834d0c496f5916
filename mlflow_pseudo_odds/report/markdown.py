"""A result as Markdown: the block on a model version's page, and the report without charts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.text import one_line, shorten
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.review import Verdict
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import count


class Room(NamedTuple):
    """How many of each to give. None means all."""

    names: int | None = None
    breaches: int | None = None
    findings: int | None = None
    features: int | None = None


_ROOMS = (Room(30, 5, 3, 5), Room(15, 3, 2, 3), Room(8, 2, 1, 0), Room(5, 1, 0, 0))
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_WORD_JOINER = "\u2060"


def version_bodies(result: Result, link: str) -> list[str]:
    """What goes under the verdict, from the fullest to the barest. Each says what was checked."""
    report = f"[Open the report]({link})."
    opening = (
        f"{report} This block is generated: the next review replaces it, and keeps your notes."
    )
    bodies = ["\n\n".join([opening, *_sections(result, room)]) for room in _ROOMS]
    return [*bodies, f"{report} Generated for {_text(_briefly(result))}"]


def report_markdown(result: Result) -> str:
    return "\n\n".join([f"# {verdict_text(result)}", *_sections(result, Room())]) + "\n"


def policy_text(verdict: Verdict) -> str:
    digest = f" (digest {verdict.policy_digest})" if verdict.policy_digest else ""
    return (verdict.policy_name or "given in the call") + digest


def data_text(provenance: Provenance) -> str:
    rows = f"{headlines.rows_used(provenance)} (digest {provenance.data_digest})"
    return f"{provenance.data}, {rows}" if provenance.data else rows


def verdict_text(result: Result) -> str:
    return headlines.verdict(result) or "Reviewed, with no policy"


def _briefly(result: Result) -> str:
    provenance = result.summary.provenance
    verdict = result.summary.policy
    policy = [verdict.policy_name, verdict.policy_digest] if verdict else []
    features = f"{'only ' * provenance.some_features}{count(len(result.curves), 'feature')}"
    parts = [provenance.model, *policy, provenance.data, headlines.rows_used(provenance), features]
    return ", ".join(filter(None, parts)) + "."


def _sections(result: Result, room: Room) -> list[str]:
    summary = result.summary
    breaches = [breach.message for breach in summary.policy.breaches] if summary.policy else []
    findings = [each.message for each in headlines.findings(result) if each.kind != "policy"]
    facts = _what_was_checked(result, room.names)
    return [
        "\n".join(f"- **{name}:** {_text(fact)}" for name, fact in facts.items() if fact),
        *_listed("Breaches, largest first", breaches, room.breaches),
        *_listed("Findings", findings, room.findings),
        *_figures(result, room.features),
    ]


def _what_was_checked(result: Result, most: int | None) -> dict[str, str | None]:
    summary = result.summary
    provenance = summary.provenance
    features = count(len(result.curves), "feature")
    chosen = f"only {features}, as chosen" if provenance.some_features else features
    return {
        "Model": provenance.model,
        "Policy": policy_text(summary.policy) if summary.policy else None,
        "Data": data_text(provenance),
        "Explained": f"{chosen}: {_names(list(result.curves), most)}",
        "Skipped": _names([each.feature for each in summary.skipped], most),
        "Coverage": summary.policy.coverage if summary.policy else None,
        "Baseline": headlines.comparison(result),
    }


def _names(names: Sequence[str], most: int | None) -> str:
    shown = [shorten(name, 60, len) for name in names[:most]]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" * (len(names) > len(shown)))


def _listed(title: str, messages: list[str], most: int | None) -> list[str]:
    lines = [f"- {_text(message)}" for message in messages[:most]]
    if not lines:
        return []
    if rest := len(messages) - len(lines):
        lines.append(f"- And {rest:,} more, in the report.")
    return [f"**{title}**", "\n".join(lines)]


def _figures(result: Result, most: int | None) -> list[str]:
    rows = headlines.leading_headlines(result)
    shown = rows[:most]
    if not shown:
        return []
    # MLflow draws tables without padding, and trims a space that is not written as an entity.
    table = headlines.table(result, shown)
    lines = [[f"{_text(shorten(cell, 60, len))}&emsp;" for cell in line] for line in table]
    lines.insert(1, [":---"] * len(table[0]))
    rest = len(rows) - len(shown)
    return [
        f"**{_text(headlines.title(result))}**",
        *map(_text, headlines.notes(result)),
        "\n".join(f"| {' | '.join(line)} |" for line in lines),
        *([f"And {count(rest, 'more feature')}, in the report."] if rest else []),
    ]


def _text(text: str) -> str:
    """Text that no Markdown reader takes for markup, a comment or a link."""
    text = re.sub(r"[\\`*_\[\]|~#!$]|^[-+=]", r"\\\g<0>", one_line(text).strip())
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)
    text = re.sub("[<>&]", lambda found: _ENTITIES[found[0]], text)
    # Bare addresses become links even when escaped, unless something unseen splits them.
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\w)(?=@\w+\.)", _WORD_JOINER, text)
