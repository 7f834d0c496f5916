import io
import warnings

import matplotlib
import numpy as np
import pytest

from mlflow_pseudo_odds import PseudoOddsError
from mlflow_pseudo_odds.report.plots import KINDS, plot, plot_overview, plot_pair


def drawn(figure, name):
    """The first artist with that name in the key."""
    return next(a for a in figure.axes[0].get_children() if a.get_label() == name)


def curves_of(figure):
    return [line.get_xydata() for line in figure.axes[0].lines]


def has_curve(figure, x, y):
    wanted = np.column_stack([x, y])
    return any(c.shape == wanted.shape and np.allclose(c, wanted) for c in curves_of(figure))


def texts_of(figure):
    return [text.get_text() for text in figure.findobj(matplotlib.text.Text)]


def test_the_odds_chart_draws_the_stored_curve_on_a_log_axis_under_its_story(binary):
    curve = binary.curves["income"]
    output = curve.outputs[0]
    figure = plot(binary, "income", "odds")
    assert has_curve(figure, curve.grid, output.pseudo_odds)
    assert figure.axes[0].get_yscale() == "log"
    assert output.story[0] in " ".join(texts_of(figure))
    assert {"x1", "missing", "100 rows"} <= set(texts_of(figure))
    diamond = next(line for line in figure.axes[0].lines if line.get_marker() == "D")
    assert diamond.get_ydata() == pytest.approx([output.missing.pseudo_odds])


def test_a_skewed_feature_is_not_squeezed_into_the_left_edge(awkward):
    axes = plot(awkward, "年収", "odds").axes[0]
    across, _ = (axes.transData - axes.transAxes).transform((awkward.curves["年収"].reference, 1))
    assert 0.15 < across < 0.7


def test_levels_are_dots_in_order_of_their_odds(binary):
    curve = binary.curves["job"]
    ranked = sorted(zip(curve.outputs[0].pseudo_odds, curve.grid, strict=True), reverse=True)
    figure = plot(binary, "job", "odds")
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [
        n for _, n in ranked
    ]
    assert has_curve(figure, [odds for odds, _ in ranked], range(3))


@pytest.mark.parametrize("centered", [True, False])
def test_the_pdp_band_is_one_deviation_of_the_lines_as_drawn(binary, centered):
    curve = binary.curves["age"]
    output = curve.outputs[0]
    pdp = np.array(output.pdp) - centered * output.pdp[curve.grid.index(curve.reference)]
    spread = output.pdp_centered_std if centered else output.pdp_std
    figure = plot(binary, "age", "pdp", centered=centered)
    assert has_curve(figure, curve.grid, pdp)
    lower = drawn(figure, "±1 std. dev.").get_paths()[0].vertices[: len(pdp), 1]
    assert lower == pytest.approx(pdp - spread)


def test_ice_draws_every_stored_line(binary):
    lines = drawn(plot(binary, "age", "ice", centered=False), "100 rows (ICE)").get_segments()
    assert np.array(lines)[..., 1].tolist() == binary.curves["age"].outputs[0].ice


def test_a_linear_models_slopes_and_derivatives_are_its_coefficient(regression):
    per_unit = regression.curves["bmi"].outputs[0].odds_ratio_per_unit
    slopes, derivative = (plot(regression, "bmi", kind) for kind in ("slopes", "derivative"))
    assert "Effect per unit" in texts_of(slopes)
    assert drawn(slopes, "raw").get_ydata() == pytest.approx(per_unit)
    assert drawn(derivative, "average").get_ydata() == pytest.approx(per_unit)
    assert slopes.axes[0].get_yscale() == "linear"


def test_derivatives_are_taken_in_log_odds(binary):
    curve = binary.curves["age"]
    ice = np.array(curve.outputs[0].ice)
    expected = np.exp(np.diff(np.log(ice / (1 - ice))) / np.diff(curve.grid))
    figure = plot(binary, "age", "derivative")
    step = 10 if any("per 10 units" in text for text in texts_of(figure)) else 1
    lines = np.array(drawn(figure, "100 rows (ICE)").get_segments())
    assert lines[:, ::2, 1] == pytest.approx(expected**step)


def test_a_rectangles_area_is_its_change_in_log_odds(binary):
    stored = [r for r in binary.curves["income"].outputs[0].rectangles if r.direction == "falling"]
    figure = plot(binary, "income", "rectangles")
    title = figure.axes[0].get_label()
    step = 1 if title.endswith("per unit") else float(title.split()[-2])
    (left, _), _, (right, top), *_ = drawn(figure, "falling").get_paths()[0].vertices
    assert top ** ((right - left) / step) == pytest.approx(stored[0].total_odds_ratio)


def test_the_published_recipe_draws_the_articles_figures_unless_told_not_to(reviewed):
    curve = reviewed.curves["age"]
    block = curve.outputs[0].published
    assert has_curve(plot(reviewed, "age", "slopes"), block.values, block.odds_ratio)
    assert has_curve(plot(reviewed, "age", "rectangles"), block.values, block.smoothed)
    odds = [point.x for point in block.odds], [point.y for point in block.odds]
    assert has_curve(plot(reviewed, "age", "odds"), *odds)
    standard = plot(reviewed, "age", "odds", published=False)
    assert has_curve(standard, curve.grid, curve.outputs[0].pseudo_odds)


def test_the_baseline_groups_and_observed_rates_are_drawn_as_stored(reviewed):
    curve = reviewed.curves["age"]
    output = curve.outputs[0]
    odds = plot(reviewed, "age", "odds", published=False)
    assert drawn(odds, "baseline").get_ydata() == pytest.approx(output.baseline.pseudo_odds)
    groups = plot(reviewed, "age", "groups")
    assert [has_curve(groups, curve.grid, g.pseudo_odds) for g in output.groups] == [True, True]
    rates = drawn(plot(reviewed, "age", "observed"), "observed").get_ydata()
    assert rates == pytest.approx([each.observed for each in output.observed])


def test_each_class_has_a_line_unless_one_is_asked_for(multiclass):
    curve = multiclass.curves["hue"]
    for target_class, expected in ((None, [True] * 3), (0, [True, False, False])):
        figure = plot(multiclass, "hue", "odds", target_class=target_class)
        assert [has_curve(figure, curve.grid, o.pseudo_odds) for o in curve.outputs] == expected


def test_a_heat_map_has_a_cell_only_where_rows_lie(binary):
    pair = next(pair for pair in binary.summary.pairs if "income" in pair.features)
    cells = sum(len(each.get_paths()) for each in plot_pair(binary, pair).axes[0].collections)
    assert cells == np.sum(pair.supported)


def test_the_overview_lists_the_features_by_importance(binary):
    labels = plot_overview(binary).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == list(binary.curves)


@pytest.mark.parametrize(
    ("result", "feature", "kind", "remedy"),
    [
        ("binary", "job", "slopes", "levels have no slope. Plot 'odds'"),
        ("binary", "age", "pdq", "Did you mean 'pdp'"),
        ("binary", "age", "groups", "with by="),
        ("labels_only", "age", "odds", "gives only labels"),
        ("awkward", "opened", "ice", "ice_lines above 0"),
        ("awkward", "opened", "observed", "needs the targets"),
        ("awkward", "only one", "rectangles", "a single value has no slope"),
    ],
)
def test_a_kind_that_does_not_apply_says_what_to_do(request, result, feature, kind, remedy):
    with pytest.raises(PseudoOddsError, match=remedy):
        plot(request.getfixturevalue(result), feature, kind)


def test_every_kind_is_drawn_without_a_warning_or_is_refused(any_result):
    features = list(any_result.curves)
    for feature in {features[0], features[-1]}:
        for kind in KINDS:
            try:
                with warnings.catch_warnings(action="error"):
                    plot(any_result, feature, kind).savefig(io.BytesIO(), format="raw", dpi=30)
            except PseudoOddsError:
                assert kind != "pdp"


def test_a_figure_shows_itself_in_a_notebook(binary):
    image, _ = plot(binary, "age", "odds")._repr_png_()
    assert image.startswith(b"\x89PNG")
