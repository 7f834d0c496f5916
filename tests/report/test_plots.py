import io
import warnings
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import explain_log_odds

from mlflow_pseudo_odds import PseudoOddsError
from mlflow_pseudo_odds.report.charts.kinds import KINDS, Look
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing import svg
from mlflow_pseudo_odds.report.drawing.style import SERIES
from mlflow_pseudo_odds.report.headlines import headlines
from mlflow_pseudo_odds.report.plots import plot, plot_overview, plot_pair


def drawn(figure, name):
    """The first artist with that name in the key."""
    return next(a for a in figure.axes[0].get_children() if a.get_label() == name)


def curves_of(figure):
    return [line.get_xydata() for line in figure.axes[0].lines]


def has_curve(figure, x, y):
    wanted = np.column_stack([x, y])
    return any(c.shape == wanted.shape and np.allclose(c, wanted) for c in curves_of(figure))


def legend_of(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def texts_of(figure):
    return [text.get_text() for text in figure.findobj(matplotlib.text.Text)]


def test_the_odds_chart_draws_the_stored_curve_on_a_log_axis_under_its_story(binary):
    curve = binary.curves["income"]
    output = curve.outputs[0]
    figure = plot(binary, "income", "odds")
    assert has_curve(figure, curve.grid, output.pseudo_odds)
    assert figure.axes[0].get_yscale() == "log"
    assert figure.get_suptitle().split() == output.story[0].split()
    assert {"x1", "missing"} <= set(texts_of(figure))
    diamond = next(line for line in figure.axes[0].lines if line.get_marker() == "D")
    assert diamond.get_ydata() == pytest.approx([output.missing.pseudo_odds])


@pytest.mark.parametrize("kind", [*KINDS, "overview", "pair"])
def test_a_chart_goes_on_the_users_own_axes_with_a_title_labels_and_a_legend(binary, known, kind):
    figure = Figure((10, 4))
    other, ax = figure.subfigures(1, 1, squeeze=False)[0, 0].subplots(1, 2)
    if kind == "overview":
        returned = plot_overview(known, ax=ax)
    elif kind == "pair":
        returned = plot_pair(binary, binary.summary.pairs[0], ax=ax)
    else:
        returned = plot(known, "wave", kind, ax=ax)
    assert returned is figure
    assert figure.axes == [other, ax]
    assert not other.has_data()
    assert not figure.texts
    assert all([ax.get_title(), ax.get_xlabel(), ax.get_ylabel(), ax.get_legend().get_texts()])


def test_several_axes_are_refused(binary):
    with pytest.raises(PseudoOddsError, match="one matplotlib Axes, not ndarray"):
        plot(binary, "age", "odds", ax=Figure().subplots(1, 2))


def test_the_odds_chart_has_the_outcomes_intervals_and_no_band(known):
    lines = [line for line in known.curves["wave"].outputs[0].table if line.outcomes_low]
    figure = plot(known, "wave", "odds")
    ends = np.clip([(x.outcomes_low, x.outcomes_high) for x in lines], *figure.axes[0].get_ylim())
    whiskers = np.array(drawn(figure, "the outcomes, 95% interval").get_segments())
    assert len(lines) > 2
    assert whiskers[:, 0, 0].tolist() == [line.value for line in lines]
    assert np.allclose(whiskers[..., 1], ends)
    assert legend_of(figure) == ["the model", "the outcomes, 95% interval", "rows"]


def test_observed_rates_have_error_bars(known):
    bins = known.curves["wave"].outputs[0].observed
    bars = np.array(drawn(plot(known, "wave", "observed"), "observed, 95%").get_segments())
    assert np.allclose(bars[..., 1], [(each.low, each.high) for each in bins])


def test_a_step_is_drawn_as_a_step_and_a_special_value_beside_the_axis(known):
    figure = plot(known, "days", "odds")
    x, y = drawn(figure, "the model").get_data()
    jump = np.diff(np.log(y)).argmax()
    assert x[jump] == x[jump + 1] == 50
    assert y[jump + 1] / y[jump] == pytest.approx(np.exp(2.5))
    ticks = {
        label.get_text(): label.get_position()[0] for label in figure.axes[0].get_xticklabels()
    }
    diamond = next(line for line in figure.axes[0].lines if line.get_marker() == "D")
    assert 100 < diamond.get_xdata()[0] == ticks["999"] < 130
    assert "missing" not in " ".join(texts_of(figure))


def test_a_level_spelt_missing_is_not_taken_for_the_gaps(known):
    names = [label.get_text() for label in plot(known, "plan", "odds").axes[0].get_yticklabels()]
    assert '"missing"' in names
    assert names[-1] == "missing"


def test_an_implied_level_is_marked(binary):
    curve = binary.curves["job"].model_copy(update={"implied": ["sales"]})
    assert "sales (implied)" in texts_of(
        plot(replace(binary, curves={"job": curve}), "job", "odds")
    )


def test_the_groups_that_the_story_names_are_drawn_and_differ_in_more_than_colour(known):
    output = known.curves["wave"].outputs[0]
    figure = plot(known, "wave", "groups")
    assert set(output.groups_cited) == {"k", "l"}
    assert {"k", "l"} < {name.split()[0] for name in legend_of(figure)}
    assert figure.axes[0].get_title().endswith("8 of 12 groups")
    assert len({style.dashes for style in SERIES}) == len(SERIES)
    assert drawn(figure, legend_of(figure)[1]).is_dashed()


def test_the_slopes_of_a_duration_are_per_day():
    X = pd.DataFrame({"stay": pd.to_timedelta(np.arange(200) % 40, "D")})
    result = explain_log_odds(lambda rows: rows.stay.dt.days.to_numpy() / 10, X).result
    axes = plot(result, "stay", "slopes").axes[0]
    assert axes.get_ylabel() == "Odds ratio per 10 days"
    assert axes.get_xlabel() == "stay, in days"


def test_a_rate_is_drawn_as_ratios(rates):
    axes = plot(rates, "power", "odds").axes[0]
    assert (axes.get_yscale(), axes.get_ylabel()) == ("log", "Rate ratio")
    figure = plot(rates, "power", "derivative")
    assert figure.axes[0].get_ylabel() == "Rate ratio per 0.1 units"
    assert drawn(figure, "average").get_ydata() ** 10 == pytest.approx(
        rates.curves["power"].outputs[0].odds_ratio_per_unit
    )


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
    figure = plot(binary, "age", "ice", centered=False)
    lines = drawn(figure, "100 rows (ICE)").get_segments()
    assert np.array(lines)[..., 1].tolist() == binary.curves["age"].outputs[0].ice
    assert "±1 std. dev." not in legend_of(figure)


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
    title = figure.axes[0].get_ylabel()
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
    observed = [each.value for each in output.observed], [b.observed for b in output.observed]
    assert has_curve(plot(reviewed, "age", "observed"), *observed)


def test_each_class_has_a_line_unless_one_is_asked_for(multiclass):
    curve = multiclass.curves["hue"]
    for target_class, expected in ((None, [True] * 3), (0, [True, False, False])):
        figure = plot(multiclass, "hue", "odds", target_class=target_class)
        assert [has_curve(figure, curve.grid, o.pseudo_odds) for o in curve.outputs] == expected


def test_a_heat_map_has_every_cell_and_a_full_one_only_where_rows_lie(binary):
    pair = next(pair for pair in binary.summary.pairs if "income" in pair.features)
    areas = plot_pair(binary, pair).axes[0].collections
    widths = np.array([path.get_extents().width for each in areas for path in each.get_paths()])
    assert len(widths) == np.size(pair.supported)
    assert np.sum(widths > 0.9) == np.sum(pair.supported) < len(widths)


@pytest.mark.parametrize("dpi", [50, 60, 72, 100])
def test_captions_stay_inside_the_figure(known, dpi):
    for figure in (plot_overview(known), plot(known, "days", "odds")):
        figure.set_dpi(dpi)
        figure.draw_without_rendering()
        assert max(text.get_window_extent().x1 for text in figure.texts) < figure.bbox.x1


def test_a_narrow_overview_leaves_a_column_out_rather_than_cut_its_figures(regression):
    figures = {row.outcomes for row in headlines(regression)}
    assert figures < set(texts_of(plot_overview(regression)))
    narrow = texts_of(plot_overview(regression, ax=Figure((5, 3)).subplots()))
    assert "comparing" in narrow
    assert "outcomes" not in narrow


def test_a_heat_map_names_every_column_and_has_missing_where_it_was_tried(binary):
    pair = next(pair for pair in binary.summary.pairs if "income" in pair.features)
    axes = plot_pair(binary, pair).axes[0]
    names = [label.get_text() for label in axes.get_xticklabels() + axes.get_yticklabels()]
    assert len(names) == sum(map(len, pair.grids))
    assert ("missing" in names) == (None in pair.grids[1])


def test_the_overview_lists_the_features_by_importance(binary):
    labels = plot_overview(binary).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == list(binary.curves)


@pytest.mark.parametrize(
    ("result", "feature", "kind", "remedy"),
    [
        ("binary", "job", "slopes", "levels have no slope. Plot 'odds'"),
        ("binary", "age", "pdq", "Did you mean 'pdp'"),
        ("binary", "age", "groups", "with by="),
        ("hazards", "power", "observed", "not on the target's scale"),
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
    for feature in any_result.curves:
        view = View(any_result, any_result.curves[feature], any_result.curves[feature].outputs)
        assert not KINDS["pdp"].obstacle(view)
        with warnings.catch_warnings(action="error"):
            panels = [
                kind.panel(view, Look()) for kind in KINDS.values() if not kind.obstacle(view)
            ]
            assert all("nan" not in svg.chart(panel) for panel in panels)
    with warnings.catch_warnings(action="error"):
        plot(any_result, feature, "pdp").savefig(io.BytesIO(), format="raw", dpi=30)


def test_a_figure_shows_itself_in_a_notebook(binary):
    image, _ = plot(binary, "age", "odds")._repr_png_()
    assert image.startswith(b"\x89PNG")
