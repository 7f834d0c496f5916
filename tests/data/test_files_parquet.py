from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import Spelling, layout, parquet, read_table
from mlflow_pseudo_odds.data.shuffle import Draw, shuffled
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import limits

FRAME = pd.DataFrame(
    {
        "n": np.arange(100, dtype="int32"),
        "grade": pd.Categorical(["low", "high"] * 50, ["low", "mid", "high"], ordered=True),
        "when": pd.date_range("2024-01-01", periods=100, tz="Europe/Paris"),
        "count": pd.array([1, None] * 50, "Int8"),
    }
)


def read(path, columns=(), max_rows=None, **spelling):
    expected = Expected(dict(columns), keep_others=not columns)
    return read_table(path, expected, Spelling(**spelling), Draw(max_rows, 7))


@pytest.mark.parametrize("max_rows", [None, 100])
def test_a_file_that_fits_keeps_its_order_and_its_dtypes(tmp_path, max_rows):
    FRAME.set_axis(FRAME.index.astype(str)).to_parquet(tmp_path / "a.parquet")
    table = read(tmp_path / "a.parquet", max_rows=max_rows)
    pd.testing.assert_frame_equal(table.frame, FRAME)
    assert table.drawn_from is None


@pytest.mark.parametrize("row_group_size", [13, 100])
def test_a_draw_holds_the_shuffled_rows_in_their_order(tmp_path, monkeypatch, row_group_size):
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 20)
    FRAME.to_parquet(tmp_path / "a.parquet", row_group_size=row_group_size)
    table = read(tmp_path / "a.parquet", max_rows=10)
    drawn = FRAME.iloc[shuffled(100, 10, 7)].reset_index(drop=True)
    pd.testing.assert_frame_equal(table.frame, drawn)
    assert table.drawn_from == 100


def test_only_the_needed_columns_are_kept_and_a_named_index_is_one(tmp_path):
    FRAME.set_index("count").to_parquet(tmp_path / "a.parquet")
    frame = read(tmp_path / "a.parquet", {"N": None, "count": None}).frame
    pd.testing.assert_frame_equal(frame, FRAME[["n", "count"]].rename(columns={"n": "N"}))


@pytest.mark.parametrize("max_rows", [None, 3])
def test_a_hive_folder_gives_its_keys_as_columns_of_the_models_types(tmp_path, max_rows):
    whole = pd.DataFrame(
        {
            "x": [0.5, 1.5, 2.5, 3.5],
            "zip": ["007", "007", "120", "120"],
            "year": [2023, 2024, 2023, 2024],
            "new": [False, True, False, True],
        }
    )
    whole.to_parquet(tmp_path / "loans", partition_cols=["zip", "year", "new"])
    (tmp_path / "loans" / "_SUCCESS").touch()
    columns = {"x": "number", "zip": "text", "year": "integer", "new": "boolean"}
    table = read(tmp_path / "loans", columns, max_rows)
    rows = shuffled(4, 3, 7) if max_rows else range(4)
    assert table.frame.to_dict("list") == whole.iloc[rows].to_dict("list")
    assert table.name == "loans"


@pytest.mark.parametrize("max_rows", [None, 3])
def test_parts_may_differ_in_type_but_not_lack_a_column(tmp_path, max_rows):
    pd.DataFrame({"x": [1, 2], "y": [0, 1]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [3.5, 4.5]}).to_parquet(tmp_path / "b.parquet")
    rows = shuffled(4, 3, 7) if max_rows else range(4)
    values = read(tmp_path, {"x": None}, max_rows).frame["x"]
    assert values.tolist() == [[1, 2, 3.5, 4.5][row] for row in rows]
    with pytest.raises(PseudoOddsError, match=r"part 'b\.parquet' has no column 'y'"):
        read(tmp_path, {"x": None, "y": None}, max_rows)


def test_decimals_and_text_become_the_numbers_that_the_model_expects(tmp_path):
    path, columns = tmp_path / "a.parquet", {"d": "number", "t": "number"}
    pd.DataFrame({"d": [Decimal("0.07"), Decimal("1.10")], "t": ["1.5", "?"]}).to_parquet(path)
    with pytest.raises(PseudoOddsError, match=r"Row 2, column 't': '\?'"):
        read(path, columns)
    frame = read(path, columns, na_values=("?",)).frame
    np.testing.assert_array_equal(frame, [[0.07, 1.5], [1.1, np.nan]])


def test_a_folder_without_parts_is_refused(tmp_path):
    with pytest.raises(PseudoOddsError, match="no Parquet files"):
        read(tmp_path)


def test_na_values_apply_to_text_and_categories(tmp_path):
    frame = pd.DataFrame({"t": ["a", "?"], "c": pd.Categorical(["?", "a"])})
    frame.to_parquet(tmp_path / "a.parquet")
    missing = read(tmp_path / "a.parquet", na_values=("?",)).frame.isna()
    assert missing.to_dict("list") == {"t": [False, True], "c": [True, False]}


@pytest.mark.parametrize("seed", range(3))
def test_a_file_too_large_to_load_still_shows_every_level_extreme_and_gap(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(layout, "MOST_ROWS", 100)
    random = np.random.default_rng(seed)
    whole = pd.DataFrame(
        {
            "x": random.normal(size=20_000),
            "steps": random.zipf(2, 20_000),
            "level": pd.Categorical(random.zipf(2, 20_000).astype(str)),
            "id": np.arange(20_000).astype(str),
            "w": random.integers(0, 3, 20_000),
        }
    )
    whole.loc[19_000, ["x", "w"]] = [np.nan, 1]
    whole.to_parquet(tmp_path / "a.parquet", row_group_size=3000)
    draw = Draw(50, 7, ("w",), every_value=True)
    table = read_table(tmp_path / "a.parquet", Expected(keep_others=True), Spelling(), draw)
    whole, frame = whole[whole.w > 0], table.frame
    assert list(frame.id[: -table.extra_rows]) == list(whole.id.iloc[shuffled(len(whole), 50, 7)])
    assert len(frame) < len(whole) / 2
    assert (frame.x.min(), frame.x.max(), frame.x.hasnans) == (whole.x.min(), whole.x.max(), True)
    assert (set(frame.steps), set(frame.level)) == (set(whole.steps), set(whole.level))
    assert frame.id.nunique() > limits.CHECKED_LEVELS


def test_a_sampled_fault_is_named_by_its_row_in_the_file(tmp_path):
    pd.DataFrame({"t": ["1", "2", "?", "4"], "w": [0, 0, 1, 1]}).to_parquet(tmp_path / "a.parquet")
    expected = Expected({"t": "number", "w": None})
    with pytest.raises(PseudoOddsError, match="Row 3, column 't'"):
        read_table(tmp_path / "a.parquet", expected, Spelling(), Draw(2, 0, ("w",)))
