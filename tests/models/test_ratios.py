"""Models that multiply get ratios; offsets, exposures and scorecards act as in training."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    TweedieRegressor,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_pdp, assert_same_curves, coin_flips, numbers, output

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning, explain

X = numbers(300)
RANDOM = np.random.default_rng(7)
YEARS = RANDOM.uniform(0.2, 3, len(X))
RATE = np.exp(0.5 * X.a - 0.3 * X.b).to_numpy()
CLAIMS = RANDOM.poisson(RATE * YEARS)
COST = RANDOM.gamma(3, RATE)
BAD = coin_flips(X.a - X.b)
DATA = X.assign(claims=CLAIMS, cost=COST, bad=BAD, years=YEARS, log_years=np.log(YEARS))
SCORE = {"points": 600, "odds": 50, "double": 20}
LOG = sm.families.links.Log()


def provenance(result):
    return result.to_dict()["provenance"]


def story(result, feature="a"):
    return " ".join(output(result, feature)["story"])


def fitted(model, y):
    return model.fit(X, y), model.coef_


def of_formula(fit):
    return fit, fit.params[-3:]


def log_target(func, inverse_func, base=np.e):
    model = TransformedTargetRegressor(LinearRegression(), func=func, inverse_func=inverse_func)
    return model.fit(X, COST), model.regressor_.coef_ * np.log(base)


class OwnPoisson(PoissonRegressor):
    pass


class OwnPipeline(Pipeline):
    pass


def subclassed():
    model = OwnPipeline([("only", OwnPoisson())]).fit(X, CLAIMS)
    return model, model[0].coef_


def voted():
    model = VotingRegressor([("only", PoissonRegressor())]).fit(X, CLAIMS)
    return model, model.estimators_[0].coef_


def of_log10_formula():
    fit = smf.ols("np.log10( cost / years ) ~ a + b + c", DATA).fit()
    return fit, fit.params[-3:] * np.log(10)


REGRESSIONS = {
    "subclass": ("rate", subclassed),
    "vote": ("rate", voted),
    "log10 formula": ("mean", of_log10_formula),
    "poisson": ("rate", lambda: fitted(PoissonRegressor(), CLAIMS)),
    "gamma": ("mean", lambda: fitted(GammaRegressor(), COST)),
    "tweedie": ("mean", lambda: fitted(TweedieRegressor(power=1.5), COST)),
    "log target": ("mean", lambda: log_target(np.log, np.exp)),
    "log10 target": ("mean", lambda: log_target(np.log10, lambda y: 10**y, 10)),
    "count": ("rate", lambda: of_formula(smf.poisson("claims ~ a + b + c", DATA).fit(disp=0))),
    "negative binomial": (
        "rate",
        lambda: of_formula(
            smf.glm("claims ~ a + b + c", DATA, family=sm.families.NegativeBinomial(alpha=1)).fit()
        ),
    ),
    "gamma glm": (
        "mean",
        lambda: of_formula(smf.glm("cost ~ a + b + c", DATA, family=sm.families.Gamma(LOG)).fit()),
    ),
    "log formula": ("mean", lambda: of_formula(smf.ols("np.log(cost) ~ a + b + c", DATA).fit())),
    "cox": ("hazard", lambda: of_formula(smf.phreg("cost ~ a + b + c", DATA, status=BAD).fit())),
    "cox matrix": ("hazard", lambda: of_formula(sm.PHReg(COST, X, BAD).fit())),
}


@pytest.mark.parametrize("kind", REGRESSIONS)
def test_every_figure_of_a_log_link_regression_is_its_coefficient_s(kind):
    family, fit = REGRESSIONS[kind]
    model, coefficients = fit()
    result = explain(model, X, grid_points=6)
    assert (provenance(result)["scale"], provenance(result)["family"]) == ("ratio", family)
    for name, slope in zip(X, coefficients, strict=True):
        curve, figures = result[name].to_dict(), output(result, name)
        distances = np.array(curve["grid"]) - curve["reference"]
        assert figures["ratio_curve"] == pytest.approx(np.exp(slope * distances))
        assert figures["ratio_per_unit"] == pytest.approx(np.exp(slope))
        distance = figures["to_value"] - figures["from_value"]
        assert figures["ratio"] == pytest.approx(np.exp(slope * distance))
    assert result.metrics["pseudo_odds/explained_share"] == pytest.approx(1)
    assert result.to_dict()["pairs"] == []


@pytest.mark.parametrize(
    "model",
    [
        TweedieRegressor(power=0),
        TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1),
        TransformedTargetRegressor(transformer=StandardScaler()),
    ],
    ids=["identity link", "log1p", "scaled"],
)
def test_a_positive_target_alone_gives_no_ratios(model):
    assert provenance(explain(model.fit(X, COST + 1e4), X, grid_points=3))["scale"] == "difference"


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(n_estimators=8, objective="count:poisson"),
        lgb.LGBMRegressor(n_estimators=8, objective="tweedie", verbose=-1),
        HistGradientBoostingRegressor(max_iter=8, loss="poisson"),
        TransformedTargetRegressor(
            xgb.XGBRegressor(n_estimators=8), func=np.log, inverse_func=np.exp
        ),
    ],
    ids=["xgboost", "lightgbm", "histogram", "log target"],
)
@pytest.mark.parametrize(("output_scale", "scale"), [(None, "ratio"), ("value", "difference")])
def test_boosters_with_a_log_link_on_the_tree_engine(model, output_scale, scale):
    model = make_pipeline(StandardScaler(), model).fit(X, COST)
    result = explain(model, X, grid_points=4, engine="fast", output_scale=output_scale)
    assert (provenance(result)["scale"], provenance(result)["engine"]) == (scale, "trees")
    assert_pdp(result, model.predict, X, atol=1e-4)


def with_offset(kind):
    """A model that was fitted with the log of the years as its offset, and its own answers."""
    offset = np.log(YEARS)
    library, _, objective = kind.partition(" ")
    y = BAD if "logi" in objective or objective in ("binary", "cloglog") else CLAIMS
    if library == "xgboost":
        model = xgb.XGBClassifier if "binary" in objective else xgb.XGBRegressor
        model = model(n_estimators=8, objective=objective).fit(X, y, base_margin=offset)
        return model, lambda rows: model.get_booster().predict(
            xgb.DMatrix(rows, base_margin=offset)
        )
    if library == "lightgbm":
        settings = {"objective": objective, "verbose": -1}
        model = lgb.train(settings, lgb.Dataset(X, y, init_score=offset), 8)
        inverse = expit if objective == "binary" else np.exp
        return model, lambda rows: inverse(model.predict(rows, raw_score=True) + offset)
    family = {
        "poisson": sm.families.Poisson(),
        "logit": sm.families.Binomial(),
        "cloglog": sm.families.Binomial(sm.families.links.CLogLog()),
    }[objective]
    model = smf.glm("y ~ a + b + c", X.assign(y=y), family=family, offset=offset).fit()
    return model, lambda rows: model.predict(rows, offset=offset)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("xgboost count:poisson", {}),
        ("xgboost count:poisson", {"output_scale": "value"}),
        ("xgboost binary:logistic", {}),
        ("xgboost reg:logistic", {}),
        ("xgboost reg:squarederror", {}),
        ("lightgbm poisson", {}),
        ("lightgbm binary", {}),
        ("statsmodels poisson", {}),
        ("statsmodels logit", {}),
        ("statsmodels cloglog", {}),
    ],
)
def test_the_pdp_with_an_offset_is_the_model_s_own_with_that_margin(kind, options):
    model, predict = with_offset(kind)
    data = X.assign(log_years=np.log(YEARS))
    result = explain(model, data, offset="log_years", grid_points=4, engine="fast", **options)
    assert set(result) == set(X)
    assert_pdp(result, predict, X, atol=1e-5)
    assert "none was given" not in str(provenance(result)["notes"])


def test_an_offset_adds_to_a_value_that_is_compared_by_ratio():
    model = xgb.XGBRegressor(n_estimators=3).fit(X, COST + 9, base_margin=YEARS)
    result = explain(model, X, offset=YEARS, output_scale="rate", grid_points=3)
    assert_pdp(result, lambda rows: model.predict(rows, base_margin=YEARS), X, atol=1e-4)


def test_the_other_class_takes_the_offset_the_other_way():
    model, predict = with_offset("xgboost binary:logistic")
    result = explain(model, X, offset=np.log(YEARS), pos_label=0, grid_points=3)
    assert_pdp(result, lambda rows: 1 - predict(rows), X)


def test_a_fit_that_had_an_exposure_says_so_when_given_none():
    fit = smf.poisson("claims ~ a", DATA, exposure=YEARS).fit(disp=0)
    for exposure in (None, "years"):
        (note,) = provenance(explain(fit, DATA, exposure=exposure, grid_points=3))["notes"]
        assert "per unit of exposure" in note
        assert ("none was given" in note) == (exposure is None)


def test_an_exposure_does_not_stand_in_for_a_fit_s_offset_too():
    fit = smf.poisson("claims ~ a", DATA, exposure=YEARS, offset=X.b).fit(disp=0)
    assert output(explain(fit, DATA, "claims", exposure="years"), "a")["observed"] == []


@pytest.mark.parametrize("kind", [sm.NegativeBinomialP, sm.GeneralizedPoisson])
def test_a_count_model_that_would_reuse_its_training_offsets(kind):
    counts = np.random.default_rng(0).poisson(COST * YEARS / 3)
    fit = kind(counts, X, offset=np.log(YEARS)).fit([0.5, -0.3, 0, 0.3], "nm", 999, disp=0)
    result = explain(fit, X, offset=np.log(YEARS), grid_points=3)
    assert_pdp(result, fit.predict, X)


def test_with_exposure_means_are_weighted_and_observed_is_total_over_exposure():
    model = PoissonRegressor().fit(X.to_numpy(), CLAIMS / YEARS, sample_weight=YEARS)
    years = np.where(np.arange(len(X)) < 5, 0, YEARS)
    data = X.assign(c=X.c > 0, years=years, claims=CLAIMS)
    result = explain(model, data, "claims", exposure="years")
    rates = [model.predict(X.assign(c=c).to_numpy()) for c in (0, 1)]
    assert output(result, "c")["pdp"] == pytest.approx(np.average(rates, 1, years))
    totals = data[5:].groupby("c").sum()
    observed = [each["observed"] for each in output(result, "c")["observed"]]
    assert observed == pytest.approx(totals.claims / totals.years)


def test_a_booster_whose_offset_is_its_exposure_gives_rates():
    model, _ = with_offset("xgboost count:poisson")
    result = explain(model, DATA, "claims", exposure="years", offset="log_years", grid_points=3)
    rows, zeros = X.assign(a=result["a"].to_dict()["grid"][0]), np.zeros(len(X))
    expected = np.average(model.predict(rows, base_margin=zeros), weights=YEARS)
    assert output(result, "a")["pdp"][0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("scale", "function"), [("rate", np.exp), ("log_rate", np.asarray)])
def test_a_function_can_be_declared_a_rate(scale, function):
    result = explain(lambda rows: function(0.4 * rows.a), X, output_scale=scale, grid_points=3)
    assert output(result, "a")["ratio_per_unit"] == pytest.approx(np.exp(0.4))
    assert_pdp(result, lambda rows: np.exp(0.4 * rows.a), X)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_classifier_can_be_asked_for_differences(pos_label):
    model = LogisticRegression().fit(X, BAD)
    result = explain(model, X, BAD, output_scale="value", pos_label=pos_label, grid_points=3)
    assert provenance(result)["scale"] == "difference"
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, pos_label], X)
    assert bool(output(result, "a")["observed"]) == (pos_label == 1)


def test_a_hazard_is_not_told_as_a_prediction_of_the_time():
    model = xgb.XGBRegressor(n_estimators=8, objective="survival:cox")
    result = explain(model.fit(X, np.where(BAD, COST, -COST)), DATA, "cost", grid_points=4)
    assert "hazard" in story(result)
    assert "of cost" not in story(result)
    assert output(result, "a")["observed"] == []


def test_a_cox_model_s_arbitrary_level_neither_overflows_nor_counts_as_a_change():
    fit = smf.phreg("cost ~ a + b", DATA, status=BAD).fit()
    shifted = smf.phreg("cost ~ I(a - 3000) + b", DATA, status=BAD).fit()
    policy = {"max_baseline_change": 1.001, "max_row_change": 1.001}
    for model, baseline in ((fit, shifted), (shifted, fit)):
        result = explain(model, X, baseline=baseline, policy=policy, grid_points=3)
        assert result.passed
        assert max(output(result, "a")["pdp"]) < 100


RISK = LogisticRegression().fit(X, BAD)


def points(rows):
    return 600 + 20 * np.log2(np.exp(-RISK.decision_function(rows)) / 50)


def probability(rows):
    return RISK.predict_proba(rows)[:, 1]


def test_a_scorecard_gives_the_figures_of_the_probability_model_behind_it():
    assert_same_curves(explain(points, X, BAD, score=SCORE), explain(RISK, X, BAD), 1e-7)
    with pytest.warns(PseudoOddsWarning, match="targets"):  # they are points, and no classes
        assert_pdp(explain(points, X, points(X), score=SCORE, grid_points=3), probability, X)


@pytest.mark.parametrize("bad", [0, "bad"])
def test_the_points_are_against_whichever_class_is_explained(bad):
    targets = np.where(BAD, bad, 1 if bad == 0 else "good")
    result = explain(points, X, targets, score=SCORE, pos_label=bad, grid_points=3)
    assert output(result, "a")["target_class"] == bad
    assert_pdp(result, probability, X)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (points, {"score": SCORE, "baseline": RISK}),
        (points, {"score": SCORE, "baseline": probability}),
        (points, {"score": SCORE, "baseline": LinearRegression().fit(X, points(X))}),
        (RISK, {"baseline": points, "baseline_options": {"score": SCORE}}),
    ],
)
@pytest.mark.parametrize("y", [BAD, None], ids=["targets", "none"])
def test_a_scorecard_and_its_probability_model_are_each_other_s_baseline(model, options, y):
    policy = {"max_baseline_change": 1.0001}
    assert explain(model, X, y, policy=policy, grid_points=4, **options).passed


def test_points_that_are_not_declared_are_never_a_prediction_of_the_target():
    with pytest.raises(PseudoOddsError, match="with score"):
        explain(lambda rows: points(rows).round(-1), X, BAD)
    result = explain(points, X, pd.Series(BAD, name="bad"), output_scale="value", grid_points=4)
    assert "of bad" not in story(result)
    assert output(result, "a")["observed"] == []


def test_a_log_target_as_the_baseline_of_a_model_of_differences():
    fit = smf.ols("np.log10(cost) ~ a", DATA).fit()
    for model in (fit, lambda rows: 10 ** fit.predict(rows)):
        result = explain(model, X, baseline=fit, output_scale="value", grid_points=3)
        assert_pdp(result, getattr(model, "predict", model), X)
        assert result.metrics["pseudo_odds/baseline_row_change"] == pytest.approx(0, abs=1e-9)


def test_regressions_are_compared_on_the_model_s_scale():
    poisson = PoissonRegressor().fit(X, CLAIMS)
    plain = HistGradientBoostingRegressor(max_iter=5).fit(X, CLAIMS)
    for model, baseline, scale in ((poisson, plain, "ratio"), (plain, poisson, "difference")):
        assert provenance(explain(model, X, baseline=baseline, grid_points=3))["scale"] == scale
    policy = {"max_baseline_change": 1.0001}
    assert explain(poisson, X, baseline=lambda rows: poisson.predict(rows), policy=policy).passed
    with pytest.raises(PseudoOddsError, match="baseline gives a hazard"):
        explain(poisson, X, baseline=sm.PHReg(COST, X, BAD).fit())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (RISK, {"exposure": YEARS}, "this one predicts classes"),
        (RISK, {"score": SCORE}, "Remove score"),
        (RISK, {"output_scale": "rate"}, "gives no rate"),
        (RISK, {"offset": np.where(BAD, np.nan, 0)}, "offset must be finite"),
        (LogisticRegression().fit(X, CLAIMS % 3), {"offset": YEARS}, "one offset for each row"),
        (log_target(np.log10, lambda y: 10**y)[0], {"offset": YEARS}, "one offset for each row"),
        (lgb.LGBMClassifier(sigmoid=2, verbose=-1).fit(X, BAD), {"offset": YEARS}, "one offset"),
        (xgb.XGBRegressor(n_estimators=1).fit(X, X), {"output": 1, "offset": YEARS}, "one offset"),
        (points, {"score": SCORE, "y": 1 - BAD}, "fewer points in pos_label"),
        (points, {"score": SCORE, "output_scale": "value"}, "Remove output_scale"),
        (points, {"output_scale": "rate", "exposure": -YEARS}, "exposure must be numbers of 0"),
        (lambda rows: rows.a, {"output_scale": "rate"}, "above 0"),
    ],
)
def test_what_cannot_apply_is_refused(model, options, message):
    with pytest.raises(PseudoOddsError, match=message):
        explain(model, X, **options)
