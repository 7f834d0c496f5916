"""An interaction, told in one sentence."""

from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.shapes import FLAT
from mlflow_pseudo_odds.results.curve import Curve, Kind
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.wording import named, value_text


def condition(feature: str, kind: Kind, at_least: Value | None, levels: list[Value | None]) -> str:
    """`marker is 0 or more`, `job is Sales or Self`."""
    if at_least is not None:
        return (
            f"{feature} is {value_text(at_least, kind)} or "
            f"{'later' if kind == 'datetime' else 'more'}"
        )
    names = [value_text(level, kind) for level in levels]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2} other levels"]
    return f"{feature} is {' or '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}"


def interaction(
    curve: Curve,
    values: list[Value | None],
    where: str,
    inside: float,
    outside: float,
    voice: Voice,
) -> str:
    """`inside` and `outside` are the effects of going from the first of `values` to the second."""
    start, end = (value_text(value, curve.kind, curve.grid) for value in values)
    move = f"{named(curve.feature, end)} instead of {start}"
    here, elsewhere = (voice.size(voice.scale.figure(effect)) for effect in (inside, outside))
    if inside * outside < 0 and min(abs(inside), abs(outside)) > voice.scale.threshold(FLAT):
        verbs = ("raises", "lowers") if inside > 0 else ("lowers", "raises")
        them = "it" if voice.scale.regression else "them"
        return (
            f"{move} {verbs[0]} {voice.subject} where {where} ({here}), and {verbs[1]} {them} "
            f"elsewhere ({elsewhere})."
        )
    return f"{move} moves {voice.subject} by {here} where {where}, and by {elsewhere} elsewhere."
