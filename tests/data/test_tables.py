"""Any real table."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from support import (
    assert_same_curves,
    coin_flips,
    explain_log_odds,
    loans,
    numbers,
    output,
    pipeline,
    row,
)

from mlflow_pseudo_odds import Explanation, PseudoOddsWarning, explain

STEPS = pd.Series(np.arange(120) % 12)
GAPS = STEPS.index % 13 == 0


def skipped(result):
    return {each["feature"]: each["reason"] for each in result.to_dict()["skipped"]}


def unchanged_dtypes(X, function):
    def model(rows):
        assert dict(rows.dtypes) == dict(X.dtypes)
        return function(rows)

    return model


@pytest.mark.parametrize(
    "dtype",
    [
        "int8",
        "uint16",
        "int64",
        "float16",
        "float32",
        "Int32",
        "UInt8",
        "Float32",
        "int64[pyarrow]",
        "double[pyarrow]",
        "object",
    ],
)
def test_numbers_of_every_dtype(dtype):
    column = STEPS.astype(dtype)
    can_be_missing = not dtype.startswith(("int", "uint")) or "pyarrow" in dtype
    X = pd.DataFrame({"x": column.mask(GAPS) if can_be_missing else column, "other": STEPS % 5})
    model = unchanged_dtypes(
        X, lambda rows: rows.x.to_numpy(float, na_value=20) / 4 * (1 + 0 * rows.other)
    )
    result = explain_log_odds(model, X, pairs=[("x", "other")])
    assert result["x"].to_dict()["grid"] == list(range(12))
    assert row(result, "x").odds_ratio_per_unit == pytest.approx(np.exp(0.25))
    missing = output(result, "x")["missing"]
    assert (
        missing["pseudo_odds"]
        == pytest.approx(np.exp((20 - result["x"].to_dict()["reference"]) / 4))
        if can_be_missing
        else missing is None
    )


def test_decimals_are_numbers():
    X = pd.DataFrame({"x": STEPS.map(decimal.Decimal)})
    result = explain_log_odds(lambda rows: rows.x.astype(float), X)
    assert row(result, "x").odds_ratio_per_unit == pytest.approx(np.e)


@pytest.mark.parametrize(
    ("dtype", "order"),
    [
        *[
            (each, ["high", "low", "mid"])
            for each in ("object", "string", "string[pyarrow]", "large_string[pyarrow]", "category")
        ],
        (
            pd.CategoricalDtype(["low", "mid", "high", "unused"], ordered=True),
            ["low", "mid", "high"],
        ),
    ],
)
def test_levels_of_every_dtype(dtype, order):
    X = pd.DataFrame(
        {"x": (STEPS % 3).map({0: "low", 1: "mid", 2: "high"}).astype(dtype).mask(GAPS), "n": STEPS}
    )
    model = unchanged_dtypes(X, lambda rows: rows.x.isin(["high"]).to_numpy(float) - rows.x.isna())
    result = explain_log_odds(model, X, references={"x": "low"}, pairs=[("x", "n")], by="x")
    assert result["x"].to_dict()["grid"] == order
    assert output(result, "x")["pseudo_odds"] == pytest.approx(
        [np.e if level == "high" else 1 for level in order]
    )
    assert output(result, "x")["missing"]["pseudo_odds"] == pytest.approx(1 / np.e)


@pytest.mark.parametrize("dtype", ["bool", "boolean", "bool[pyarrow]", "object"])
def test_booleans_are_levels(dtype):
    X = pd.DataFrame({"x": (STEPS > 3).astype(dtype)})
    figures = output(
        explain_log_odds(unchanged_dtypes(X, lambda rows: rows.x.astype(float)), X), "x"
    )
    assert (figures["from_value"], figures["to_value"]) == (False, True)
    assert (figures["odds_ratio"], figures["odds_ratio_per_unit"]) == (pytest.approx(np.e), None)


@pytest.mark.parametrize("form", ["plain", "seconds", "zone", "arrow", "date objects", "duration"])
def test_dates_and_durations_are_measured_in_days(form):
    start = pd.Timestamp("2021-06-01")
    dates = (start + pd.to_timedelta(STEPS * 10, "D")).mask(GAPS)
    forms = {
        "plain": dates,
        "seconds": dates.astype("M8[s]"),
        "zone": dates.dt.tz_localize("Asia/Tokyo"),
        "arrow": dates.astype("timestamp[us][pyarrow]"),
        "date objects": dates.dt.date.where(~GAPS, None),
        "duration": dates - start,
    }
    X = pd.DataFrame({"x": forms[form]})

    def model(rows):
        moments = rows.x + start if form == "duration" else pd.to_datetime(rows.x.astype(object))
        return ((moments.dt.tz_localize(None) - start) / datetime.timedelta(100)).fillna(0)

    result = explain_log_odds(unchanged_dtypes(X, model), X)
    curve = result["x"].to_dict()
    assert row(result, "x").odds_ratio_per_unit == pytest.approx(np.exp(0.01))
    assert curve["kind"] == ("numeric" if form == "duration" else "datetime")
    assert str(curve["grid"][1]).startswith("10" if form == "duration" else "2021-06-11T00:00:00")


def test_arrays_polars_odd_indexes_and_integer_labels_give_the_frame_s_curves():
    X = numbers().set_axis(["x0", "x1", "x2"], axis=1)
    y = coin_flips(X.x0)
    named, nameless = LogisticRegression().fit(X, y), LogisticRegression().fit(X.to_numpy(), y)
    expected = explain(named, X, y)
    for model, data in (
        (named, X.to_numpy()),
        (nameless, X.to_numpy()),
        (nameless, X.to_numpy().tolist()),
        (named, pl.from_pandas(X)),
        (named, X.set_axis([7] * len(X))),
        (named, X.assign(extra="unused").iloc[:, ::-1]),
    ):
        assert_same_curves(explain(model, data, y), expected)
    labelled = explain(
        lambda rows: nameless.predict_proba(rows[[2, 0, 1]].to_numpy()),
        X.set_axis([2, 0, 1], axis=1),
    )
    assert output(labelled, 2)["pseudo_odds"] == pytest.approx(
        output(expected, "x0")["pseudo_odds"]
    )


def test_infinities_are_never_on_the_grid():
    X = pd.DataFrame({"x": STEPS.astype(float).replace({0: -np.inf, 11: np.finfo(float).max})})
    result = explain_log_odds(lambda rows: rows.x.clip(0, 11), X)
    assert result["x"].to_dict()["grid"] == list(range(1, 11))
    assert output(result, "x")["slopes"]["raw"] == pytest.approx([1] * 10)


def test_what_is_skipped_is_listed_with_its_reason():
    X = pd.DataFrame(
        {
            "x": STEPS,
            "constant": 1.5,
            "empty": np.nan,
            "row_number": range(120),
            "comment": [f"note {n}" for n in range(120)],
            "lists": [[n] for n in range(120)],
            "only_present": np.where(GAPS, np.nan, 1),
        }
    )
    result = explain_log_odds(lambda rows: rows.x + rows.only_present.isna(), X)
    assert list(result) == ["x", "only_present", "row_number"]
    assert output(result, "only_present")["missing"]["pseudo_odds"] == pytest.approx(np.e)
    expected = {
        "constant": "one value",
        "empty": "no values",
        "comment": "identifier",
        "lists": "not single",
    }
    assert skipped(result).keys() == expected.keys()
    assert all(words in skipped(result)[name] for name, words in expected.items())


def test_an_identifier_that_the_model_takes_is_a_finding():
    X = numbers().assign(customer=range(400))
    (finding,) = explain(LogisticRegression(max_iter=500).fit(X, coin_flips(X.a)), X).findings
    assert (finding["kind"], finding["feature"]) == ("identifier", "customer")


def test_of_thousands_of_levels_the_commonest_are_kept():
    X = pd.DataFrame({"zip": np.random.default_rng(0).zipf(1.3, 10_000).astype(str)})
    curve = explain_log_odds(lambda rows: rows.zip.str.len() * 1.0, X)["zip"].to_dict()
    counts = X.zip.value_counts()
    assert len(counts) > 1000
    assert sorted(curve["counts"]) == sorted(counts[:50])
    assert curve["left_out_share"] == pytest.approx(counts[50:].sum() / len(X))


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_one_hot_columns_move_together(drop_first, dtype):
    ports = pd.DataFrame({"home_port": np.tile(["C", "Q", "S"], 100)})
    X = pd.get_dummies(ports, drop_first=drop_first, dtype=dtype).assign(
        home_port_visited=np.arange(300) % 2
    )

    def model(rows):
        assert rows.drop(columns="home_port_visited").sum(axis=1).max() == 1
        return 1.0 * rows.home_port_Q + 2.0 * rows.home_port_S

    result = explain_log_odds(model, X)
    assert result["home_port"].to_dict()["grid"] == ["(none)" if drop_first else "C", "Q", "S"]
    assert output(result, "home_port")["pseudo_odds"] == pytest.approx(np.exp([0, 1, 2]))
    assert result.to_dict()["provenance"]["one_hot"] == {"home_port": list(X)[:-1]}
    assert set(explain_log_odds(lambda rows: 1.0 * rows.home_port_Q, X, one_hot={})) == set(X)


def test_two_rare_flags_are_no_group_unless_the_user_says_so():
    X = pd.DataFrame({"has_pool": [1] * 10 + [0] * 290, "has_boat": [0] * 290 + [1] * 10})
    assert set(explain_log_odds(lambda rows: 1.0 * rows.has_pool, X)) == set(X)
    assert list(
        explain_log_odds(lambda rows: 1.0 * rows.has_pool, X, one_hot={"toy": list(X)})
    ) == ["toy"]


def test_numeric_codes_can_be_levels():
    X = pd.DataFrame({"rank": STEPS % 4 + 1})
    curve = explain_log_odds(lambda rows: (rows["rank"] == 3) * 1.0, X, categorical=["rank"])[
        "rank"
    ].to_dict()
    assert (curve["kind"], curve["grid"], curve["outputs"][0]["to_value"]) == (
        "categorical",
        [1, 2, 3, 4],
        3,
    )


def test_levels_that_the_encoder_has_never_seen_are_reported():
    X, y = loans()
    model = pipeline(LogisticRegression()).fit(X, y)
    with pytest.warns(PseudoOddsWarning, match="'Sales'.*It knows 'sales'"):
        result = explain(model, X.replace({"sales": "Sales"}))
    assert result.findings[0]["kind"] == "unseen_levels"


def test_any_name_survives_slugs_metrics_and_files(tmp_path):
    names = [
        "Age",
        "age",
        "summary",
        "a/b (%)",
        "=cmd()",
        "年齢",
        'say "hi", $x$',
        "..",
        "x" * 300,
        "odds_ratio",
    ]
    X = numbers(100, 10).set_axis(names, axis=1)
    result = explain(lambda rows: rows.sum(axis=1), X, output_scale="value", charts=False)
    result.save(tmp_path)
    stems = [path.stem.lower() for path in (tmp_path / "curves").iterdir()]
    assert len(set(stems)) == len(names)
    assert all(
        stem.isascii() and stem.replace("_", "").replace("-", "").isalnum() for stem in stems
    )
    assert "summary" not in stems
    assert max(map(len, result.metrics)) < 250
    assert set(pd.read_csv(tmp_path / "summary.csv").feature) == {*names, "'=cmd()"} - {"=cmd()"}
    assert set(Explanation.load(tmp_path)) == set(names)
    assert json.loads((tmp_path / "curves/odds_ratio.json").read_bytes())["feature"] == "odds_ratio"
