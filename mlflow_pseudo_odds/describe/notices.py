"""Findings about the model and the data as they were given."""

from collections.abc import Iterator

from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import listing
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.summary import Finding
from mlflow_pseudo_odds.wording import count, percent

WARNED = ("truncated", "labels_only", "unseen_levels", "unmatched_targets")


def notices(study: Study) -> Iterator[Finding]:
    table, subject, predictor = study.table, study.subject, study.subject.predictor
    # A model that does not name its inputs is handed every column, and may ignore some.
    taken = subject.inputs if subject.adapter.inputs.names else []
    identifiers = [name for name in study.selection.identifiers if name in taken]
    explained = {feature.name for feature in study.selection.features}
    unnamed = [name for name in study.selection.identifiers if name not in explained]
    yield from _unseen_levels(study.rows, predictor, unnamed, study.options.min_rows)
    for link in study.selection.links:
        if names := [name for name in link.columns if name in explained]:
            formula = repr(link.expression) if link.expression else "a_function"
            yield Finding(
                kind="linked",
                feature=names[0],
                message=f"{link.words}, yet each is moved with the others held as they are, which "
                f"no real row allows. To recompute {link.columns[0]}, pass "
                f"derived={{{link.columns[0]!r}: {formula}}}.",
            )
    if study.has_stray_targets:
        classes = predictor.reader.classes
        kind = f"the model's classes ({listing(classes)}); label_list names them"
        message = "Observed is not compared with predicted: the targets are not all"
        message += f" {kind if classes else 'numbers'}."
        yield Finding(kind="unmatched_targets", feature=None, message=message)
    if table.truncated:
        yield Finding(
            kind="truncated",
            feature=None,
            message=f"MLflow kept only the first {len(table.frame):,} rows of the Spark DataFrame, "
            "which are no random sample. Pass it to explain(), and log the result.",
        )
    if not predictor.scale.has_figures:
        yield Finding(
            kind="labels_only",
            feature=None,
            message="The model gives only labels, so there are no odds: the curves show the share "
            "of rows predicted as the class. Log it so that it gives probabilities, for example "
            'with pyfunc_predict_fn="predict_proba", or with probability=True for an SVC.',
        )
    if identifiers:
        yield Finding(
            kind="identifier",
            feature=identifiers[0],
            message="The model's inputs include what looks like an identifier: "
            f"{listing(identifiers)}. Whatever it learns from one will not hold for new rows.",
        )


def _unseen_levels(
    rows: Rows, predictor: Predictor, identifiers: list[str], min_rows: int
) -> Iterator[Finding]:
    """A fitted encoder takes a level that it has not seen for unknown, without a word."""
    for name, levels in predictor.layout.known_levels.items():
        if name in identifiers or name not in rows.frame:
            continue
        known, column = set(levels), rows.frame[name]
        if known.issuperset(column.dropna().unique().tolist()):
            continue
        unseen = {
            level: n for level, n in column.value_counts().items() if n and level not in known
        }
        respelt = {str(level).strip().casefold(): level for level in levels}
        named = [level for level, n in unseen.items() if n >= min_rows]
        meant = [
            respelt[key] for level in named if (key := str(level).strip().casefold()) in respelt
        ]
        if named or sum(unseen.values()) >= 0.01 * len(rows):
            yield Finding(
                kind="unseen_levels",
                feature=name,
                message=f"{name} has {count(len(unseen), 'level')} that the model has never seen"
                + (f" ({listing(named, most=3)})" if named else "")
                + (
                    f", in {percent(sum(unseen.values()) / len(rows))} of the rows; it treats "
                    "those as unknown."
                )
                + (f" It knows {listing(meant, most=3)}." if meant else ""),
            )
