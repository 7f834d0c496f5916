"""`describe`: a study's numbers become one result."""

import numpy as np

from mlflow_pseudo_odds.describe import calibration, outcomes
from mlflow_pseudo_odds.describe.curves import curve_of
from mlflow_pseudo_odds.describe.findings import of_the_curves, ranked
from mlflow_pseudo_odds.describe.notices import notices
from mlflow_pseudo_odds.describe.pairs import pair_of
from mlflow_pseudo_odds.describe.provenance import provenance_of
from mlflow_pseudo_odds.describe.review.verdict import reviewed
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.measure import Measurements
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.curve import Curve, Figures, Output
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.slugs import slugs
from mlflow_pseudo_odds.results.summary import Summary, SummaryRow


def describe(study: Study, numbers: Measurements) -> Result:
    provenance = provenance_of(study, numbers)
    voices = [Voice.of(provenance, label) for label in numbers.model.classes]
    features = [each.feature for each in numbers.features]
    slug_of = slugs([feature.name for feature in features])
    topics = [_topics(numbers, p, voices, study.options.by) for p in range(len(features))]
    curves = {
        feature.name: curve_of(own, slug_of[feature.name], study, numbers.baseline)
        for feature, own in zip(features, topics, strict=True)
    }
    pairs = [
        pair_of(pair, backed, features, slug_of, voices[pair.candidate.output])
        for pair, backed in zip(numbers.pairs, numbers.outcomes.pairs, strict=True)
    ]
    check = outcomes.heading(numbers.outcomes)

    leading = sorted((topic for own in topics for topic in own), key=_weight, reverse=True)
    rows = [_row(curves[each.name], curves[each.name].outputs[each.output]) for each in leading]
    review = reviewed(study, numbers.review, provenance, rows, check)
    findings = [
        *notices(study),
        *review.findings,
        *calibration.findings(numbers.calibration, topics),
        *outcomes.findings(leading),
        *of_the_curves(leading, pairs, provenance),
    ]
    summary = Summary(
        provenance=provenance,
        features=rows,
        skipped=study.selection.skipped,
        findings=ranked(findings),
        explained_share=numbers.explained_share,
        pairs=pairs,
        outcomes=check,
        overall=calibration.overall(numbers.calibration, voices),
        groups=calibration.by_group(numbers.calibration, voices),
        baseline=review.comparison,
        policy=review.verdict,
    )
    return Result(summary, {topic.name: curves[topic.name] for topic in leading})


def _topics(
    numbers: Measurements, position: int, voices: list[Voice], by: str | None
) -> list[Topic]:
    return [
        Topic(
            numbers=numbers.features[position],
            position=position,
            output=output,
            voice=voice,
            by=by,
            outcomes=numbers.outcomes.of(position, output),
            counts=numbers.outcomes.counts[position][output],
            enough_rows=numbers.outcomes.enough_rows,
        )
        for output, voice in enumerate(voices)
    ]


def _weight(topic: Topic) -> float:
    """The importance. A model that gives only labels has none, so its PDP's spread stands in."""
    if topic.numbers.profiles:
        return topic.profile.importance
    return max(float(np.ptp(each.pdp[topic.feature.shown])) for each in topic.numbers.responses)


def _row(curve: Curve, output: Output) -> SummaryRow:
    return SummaryRow(
        feature=curve.feature,
        slug=curve.slug,
        kind=curve.kind,
        reference=curve.reference,
        missing_odds_ratio=output.missing and output.missing.pseudo_odds,
        **{name: getattr(output, name) for name in Figures.model_fields},
    )
