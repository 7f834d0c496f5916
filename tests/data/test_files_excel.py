from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import Spelling, read_table
from mlflow_pseudo_odds.data.shuffle import Draw
from mlflow_pseudo_odds.errors import PseudoOddsError


@pytest.fixture
def read(tmp_path):
    def read(sheets, columns, **spelling):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "loans.xlsx")
        expected = Expected(columns, keep_others=not columns)
        return read_table(tmp_path / "loans.xlsx", expected, Spelling(**spelling), Draw()).frame

    return read


@pytest.mark.parametrize("columns", [{}, dict.fromkeys(["n", "rate", "job", "owner", "day"])])
def test_a_table_below_a_title_keeps_its_stored_types(read, columns):
    rows = [
        ["Loans"],
        [],
        [None, "n", "rate", "job", "owner", "day"],
        [None, 31, 1.234, "chef", True, datetime(2024, 2, 1)],
        [],
        [None, 47, None, "clerk", False, datetime(2024, 3, 1, 10, 30)],
    ]
    frame = read({"data": rows}, columns)
    expected = pd.DataFrame(
        {
            "n": [31, 47],
            "rate": [1.234, np.nan],
            "job": ["chef", "clerk"],
            "owner": [True, False],
            "day": pd.to_datetime(["2024-02-01 00:00", "2024-03-01 10:30"]),
        }
    )
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def test_codes_in_a_text_column_stay_text(read):
    frame = read({"data": [["code"], ["007"], [12], [1.234]]}, {"code": "text"})
    assert frame["code"].tolist() == ["007", "12", "1.234"]


def test_typed_cells_follow_the_flags_and_stored_cells_keep_their_values(read):
    rows = [["x", "day"], [1.234, datetime(2024, 2, 1)], ["2,5", "03/04/2024"]]
    frame = read({"data": rows}, {"x": None, "day": None}, decimal=",", date_format="%d/%m/%Y")
    assert frame["x"].tolist() == [1.234, 2.5]
    assert frame["day"].tolist() == [datetime(2024, 2, 1), datetime(2024, 4, 3)]


def test_a_failed_formula_is_named_by_its_row(read):
    with pytest.raises(PseudoOddsError, match=r"Row 5 of sheet 'data', column 'x': '#DIV/0!'"):
        read({"data": [[], ["x"], [1], [], ["#DIV/0!"]]}, {"x": None})


def test_the_sheet_that_holds_the_columns_is_found(read):
    assert read({"notes": [["About"]], "data": [["x"], [1]]}, {"x": None})["x"].tolist() == [1]


def test_several_matching_sheets_need_the_flag(read):
    sheets = {"train": [["x"], [1]], "test": [["x"], [2]]}
    with pytest.raises(PseudoOddsError, match=r"'train', 'test'.*--sheet"):
        read(sheets, {"x": None})
    with pytest.raises(PseudoOddsError, match="Did you mean 'test'"):
        read(sheets, {"x": None}, sheet="tests")
    assert read(sheets, {"x": None}, sheet="test")["x"].tolist() == [2]
