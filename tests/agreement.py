"""Comparing a fast engine with the model in every changed row, and not only in the means."""

from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.engines.choice import choose
from mlflow_pseudo_odds.engines.interface import ALL, Picks
from mlflow_pseudo_odds.engines.splits import split_sides
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.study import prepare


def assert_every_cell(name, model, X, tolerance=1e-9, mode="fast", **options):
    """In all cells, and in some of some rows. Gives the note on why no faster engine ran."""
    options = Options.parse({"grid_points": 8, "n_jobs": 2} | options)
    with prepare(model, X, None, options) as study:
        predictor, sweeps, rows = study.subject.predictor, study.plan.sweeps, study.rows.frame
        fast, slow = (choose(predictor, sweeps, rows, m, study.workers) for m in (mode, "model"))
        assert fast.engine.name == name, fast.note
        unaided = replace(fast.engine, model=None).prepare(sweeps)
        random = np.random.default_rng(0)
        some = np.flatnonzero(random.random(len(rows)) < 0.7)
        for share, part in ((None, ALL), (0.3, some)):
            picks = [_picks(sweep, len(rows.iloc[part]), share, random) for sweep in sweeps]
            actual, expected = unaided(rows, picks, part), slow.scorer(rows.iloc[part], picks)
            _assert_close(actual.unchanged, expected.unchanged, tolerance)
            for position, pick in enumerate(picks):
                wanted = ... if pick.wanted is None else pick.wanted
                both = [scores.swept(position)[wanted] for scores in (actual, expected)]
                _assert_close(*both, tolerance)
    return fast.note


def sides(model, X, ranges, **options):
    with prepare(model, X, None, Options.parse(options)) as study:
        return split_sides(study.subject.predictor, study.rows.frame, ranges, study.workers)


def _picks(sweep, rows, share, random):
    wanted = None if share is None else random.random((rows, sweep.shared + sweep.picked)) < share
    return Picks(random.integers(len(sweep.values), size=(rows, sweep.picked)), wanted)


def _assert_close(actual, expected, tolerance):
    """An engine may give only the second of two classes."""
    np.testing.assert_allclose(actual, expected[..., -actual.shape[-1] :], atol=tolerance, rtol=0)
