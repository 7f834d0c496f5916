"""The weighted means under every curve, against NumPy's own."""

import numpy as np
import pandas as pd
import pytest

from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.published import smooth


def assert_moments(mean, variance, values, weights):
    """`values` is (class, row, ...)."""
    expected = np.average(values, axis=1, weights=weights)
    spread = np.average((values - expected[:, None]) ** 2, axis=1, weights=weights)
    np.testing.assert_allclose(mean, expected, atol=1e-9)
    np.testing.assert_allclose(variance, spread, atol=1e-9)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weighted", [False, True])
def test_moments_of_curves_and_of_centred_curves(order, weighted):
    random = np.random.default_rng(0)
    values = np.array(1e4 + random.normal(size=(2, 40, 5)), order=order)
    weights = random.random(40) if weighted else np.ones(40)
    plain, centred = Moments.also_centred(values, weights, 3)
    for moments in (plain, Moments.of(values, weights)):
        assert_moments(moments.mean, moments.variance, values, weights)
    assert_moments(centred.mean, centred.variance, values - values[..., [3]], weights)


@pytest.mark.parametrize("seed", range(10))
def test_moments_by_cell_with_empty_cells_anywhere(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(3, size=6) * 3 * (seed > 0)
    cells = np.repeat(np.arange(6), sizes)
    values, weights = random.normal(size=(2, len(cells))), random.random(len(cells))
    for moments in (Moments.by_runs(sizes, values, weights), Moments.by(cells, values, weights, 6)):
        assert moments.rows.tolist() == sizes.tolist()
        assert not moments.mean[:, sizes == 0].any()
        for cell in np.flatnonzero(sizes):
            own = values[:, cells == cell], weights[cells == cell]
            assert_moments(moments.mean[:, cell], moments.variance[:, cell], *own)


@pytest.mark.parametrize("count", [1, 2, 9, 10, 11, 14, 15, 50, 103])
def test_smoothing_is_a_rolling_mean_that_forgets_a_huge_value(count):
    values, width = np.random.default_rng(count).normal(size=count), max(count // 5, 1)
    values[0] = 1e30
    means = pd.Series(values).rolling(width).apply(np.mean, raw=True)
    np.testing.assert_allclose(smooth(values), means.shift(-(width // 2)).bfill().ffill())
