import gzip
import io

import numpy as np
import pandas as pd
import pytest

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import Spelling, layout, read_table
from mlflow_pseudo_odds.data.shuffle import Draw
from mlflow_pseudo_odds.errors import PseudoOddsError

CLEAN = 'age,income,job,owner\n31,1250.5,"clerk, senior",True\n47,,,False\n52,0.1,chef,True\n'
TYPES = {"age": "integer", "income": "number", "job": "text", "owner": "boolean"}
EXPECTATIONS = {
    "typed": Expected(TYPES),
    "untyped": Expected(dict.fromkeys(TYPES)),
    "target only": Expected({"owner": None}, keep_others=True),
    "no names": Expected(keep_others=True),
}
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "title": 'Loans "2024\n\nTarget,owner\n' + CLEAN,
    "padded title": "owner,,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("47", "\n  \n,,,\n47") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", ", ").replace(",  ", ", "),
    "tabs": CLEAN.replace(",", "\t").replace("\t ", ", "),
    "semicolons": "age;income;job;owner\n31;1.250,5;clerk, senior;TRUE\n47; ;;FALSE\n"
    "52;0,1;chef;TRUE\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, expected, name="loans.csv", **spelling):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        expected = expected if isinstance(expected, Expected) else Expected(expected)
        return read_table(path, expected, Spelling(**spelling), Draw(2)).frame

    return read


def assert_clean(frame):
    pd.testing.assert_frame_equal(frame, pd.read_csv(io.StringIO(CLEAN)), check_exact=True)


@pytest.mark.parametrize("expected", EXPECTATIONS)
@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_gives_what_pandas_gives_for_the_clean_one(read, saved, expected):
    assert_clean(read(SAVED[saved], EXPECTATIONS[expected]))


def test_the_table_has_the_base_name_and_every_row(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n2\n3\n")
    table = read_table(tmp_path / "a.csv", Expected({"x": None}), Spelling(), Draw(2))
    assert (table.name, table.drawn_from, list(table.frame["x"])) == ("a.csv", None, [1, 2, 3])


def test_a_compressed_file_is_read(read):
    assert_clean(read(gzip.compress(CLEAN.encode()), TYPES, "loans.csv.gz"))


def test_columns_take_the_models_spelling_and_others_are_dropped(read):
    expected = Expected({"age": None, " job": None, "rare": None}, optional=frozenset({"rare"}))
    frame = read("id,AGE ,Job\n1,31,chef\n", expected)
    assert frame.to_dict("list") == {"age": [31], " job": ["chef"]}


def test_names_that_differ_only_in_case_stay_apart(read):
    assert read("x,X\n1,2\n", {"X": None}).to_dict("list") == {"X": [2]}


def test_a_file_written_by_pandas_from_an_array_keeps_its_names(read):
    frame = read(",0,1\n0,2.5,3\n", Expected(keep_others=True))
    assert frame.to_dict("list") == {"Unnamed: 0": [0], "0": [2.5], "1": [3]}


def test_with_no_name_to_look_for_a_row_of_text_is_not_taken_for_the_header(read):
    frame = read("t;n\na, b, c, d, e;x\nf, g, h, i, j;y\n", Expected(keep_others=True))
    assert list(frame) == ["t", "n"]
    with pytest.raises(PseudoOddsError, match="line 2 has 3"):
        read("t,u\na,b,c\nd,e,f\n", Expected(keep_others=True))


def test_floats_come_back_exactly(read):
    values = np.random.default_rng(0).normal(size=50) * np.logspace(-12, 12, 50)
    frame = read("x\n" + "\n".join(map(str, values.tolist())), {"x": "number"})
    assert frame["x"].tolist() == values.tolist()


def test_missing_markers_are_levels_in_text_and_missing_in_numbers(read):
    frame = read("t,n\n007,1\nNA,NA\nNone,null\n?,N/A\n,NaN\n", {"t": "text", "n": "integer"})
    assert frame["t"].tolist()[:4] == ["007", "NA", "None", "?"]
    assert np.isnan(frame["t"][4])
    np.testing.assert_array_equal(frame["n"], [1.0, np.nan, np.nan, np.nan, np.nan])


def test_a_marker_is_missing_where_the_encoder_saw_missing_and_no_such_level(read):
    expected = Expected({"t": "text"}, levels={"t": ["None", "a", np.nan]})
    assert read("t\nNA\nNone\n", expected)["t"].fillna("missing").tolist() == ["missing", "None"]


def test_na_values_apply_to_text_and_numbers(read):
    frame = read("t,n\n ?, ?\na,1\n", {"t": "text", "n": None}, na_values=("?",))
    assert frame.isna().to_dict("list") == {"t": [True, False], "n": [True, False]}


def test_levels_settle_white_space_but_not_letter_case(read):
    expected = Expected({"n": None, "sex": None}, levels={"sex": [" Male", "Female", " "]})
    frame = read("n,sex\n1,Male\n2, Female \n3,MALE\n4, \n", expected)
    assert frame["sex"].tolist() == [" Male", "Female", "MALE", " "]


def test_without_levels_a_text_cell_keeps_its_spaces_as_in_pandas(read):
    assert read("n,t\n1,a \n2, \n", {"t": "text"})["t"].tolist() == ["a ", " "]


def test_a_model_trained_on_padded_names_gets_padded_cells(read):
    frame = read("age, sex\n39, Male\n", {"age": "integer", " sex": "text"})
    assert frame.to_dict("list") == {"age": [39], " sex": [" Male"]}


def test_text_levels_make_an_untyped_column_text(read):
    expected = Expected({"zip": None}, levels={"zip": ["007", "120"]})
    assert read("zip\n007\n120\n", expected)["zip"].tolist() == ["007", "120"]


def test_a_target_may_be_spelt_otherwise_than_the_models_classes(read):
    expected = Expected({"y": None}, levels={"y": [0, 1]})
    assert read("y\nYes\nNo\n", expected)["y"].tolist() == ["Yes", "No"]


def test_a_few_values_with_commas_are_text_until_the_decimal_mark_is_given(read):
    text = 'codes,n\n"101,102",1\n103,2\n'
    assert read(text, {"codes": None})["codes"].tolist() == ["101,102", "103"]
    assert read(text, {"codes": None}, decimal=".")["codes"].tolist() == [101102, 103]


def test_a_few_numbers_and_a_word_are_levels(read):
    assert read("n\n1\n2\n3+\n", {"n": None})["n"].tolist() == ["1", "2", "3+"]


def test_booleans_with_blanks_are_as_in_pandas(read):
    text = "a,b\n1,true\n2,\n3,False\n"
    frame = read(text, {"a": None, "b": "boolean"})
    pd.testing.assert_frame_equal(frame, pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("x,y\n1.234,1\n", None, 1.234),
        ("x;y\n1.234;0.5\n", None, 1.234),
        ("x;y\n1.234;0,5\n", None, 1234),
        ("x;y\n1.234;1\n", ",", 1234),
        ("x;y\n1,234;1\n", ",", 1.234),
        ('x,y\n"1,234",0.5\n', None, 1234),
        ("x;y\n\u22121 234,5;1\n", None, -1234.5),
    ],
)
def test_the_file_or_the_flag_settles_the_decimal_mark(read, text, decimal, value):
    assert read(text, {"x": "number", "y": "number"}, decimal=decimal)["x"][0] == value


@pytest.mark.parametrize(
    ("cells", "date_format", "first"),
    [
        ("2024-02-01\n2024-03-01 10:30:00", None, "2024-02-01"),
        ("01/02/2024\n13/02/2024", None, "2024-02-01"),
        ("02/01/2024 1:30 PM\n02/13/2024", None, "2024-02-01 13:30"),
        ("1 Feb 2024", None, "2024-02-01"),
        ("01.02.24", "%d.%m.%y", "2024-02-01"),
        ("2024-02-01T10:00+01:00\n2024-07-01T10:00+02:00", None, "2024-02-01 09:00Z"),
    ],
)
def test_dates_are_read_in_any_unambiguous_spelling(read, cells, date_format, first):
    dates = read(f"day\n{cells}\nNA\n", {"day": "datetime"}, date_format=date_format)["day"]
    assert dates[0] == pd.Timestamp(first)
    assert dates.isna().tolist() == [False] * (len(dates) - 1) + [True]


def test_an_untyped_date_stays_text_until_its_format_is_given(read):
    text, expected = "day,n\n01/02/2024,5\n", {"day": None, "n": None}
    assert read(text, expected)["day"][0] == "01/02/2024"
    frame = read(text, expected, date_format="%d/%m/%Y")
    assert frame.to_dict("list") == {"day": [pd.Timestamp("2024-02-01")], "n": [5]}


def test_another_encoding_is_read_once_it_is_named(read):
    content = "city\nParis\nOrléans\n".encode("cp1252")
    with pytest.raises(PseudoOddsError, match=r"Line 3 is not utf-8.*--encoding"):
        read(content, {"city": "text"})
    assert read(content, {"city": "text"}, encoding="cp1252")["city"][1] == "Orléans"


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ('Title\n\nx,t\n1,"a\nb"\n\n,\n?,c\n', "number", r"Line 8, column 'x': '\?'.*--na-values"),
        ("x,t\n1,a\n?,b\n", None, r"Line 3, column 'x': '\?'.*--na-values"),
        ("x\n" + "\n".join(map(str, range(30))) + "\nabout 5\n6", None, "Line 32.*'about 5'"),
        ("x\n" + "\n".join(f"{n}\n({n})" for n in range(30)), None, r"Line 3.*'\(0\)'"),
        ("x,t\n0x1F,a\n", "integer", "Line 2.*not a number"),
        ("x,t\n1,a\n1.5,b\n", "integer", "Line 3.*'1.5' is not a whole number"),
        ("x,t\nmaybe,a\n", "boolean", "Line 2.*'maybe' is not true or false"),
        ("x;t\n12;a\n1.234;b\n", "number", "Line 3.*'1.234'.*--decimal"),
        ('x,t\n"1,5",a\n', "number", "Line 2.*'1,5'.*--decimal"),
        ("x\n" + "\n".join(f'"{n},5"' for n in range(30)), None, "Line 2.*'0,5'.*--decimal"),
        ("x;t\n1.5;a\n2.5;a\n3,5;b\n", None, "Line 4.*'3,5' has another decimal mark"),
        ("x,t\n01/01/2024,a\n01/02/2024,b\n", "datetime", "Line 3.*--date-format '%d/%m/%Y'"),
        ("x,t\n2024-01-01,a\ntoday,b\n", "datetime", "Line 3.*'today' is not a date"),
        ("x,t\n2024-01-01T10:00Z,a\n2024-01-01T10:00,b\n", "datetime", "Line 3.*no time zone"),
        ('Title\nx,t\n1,"a\nb"\n\n2\n3,c\n', None, "2 cells, but line 6 has 1"),
        ("x,t\n1,a\n2,b,c\n", None, "2 cells, but line 3 has 3"),
        ("x,t\n1,a\n \n2,b\n \n?,c\n", "number", r"Line 6, column 'x'"),
        ('x,t\n1,a\n2,"b\n3,c\n', None, "Line 3 opens a quotation mark"),
        ("t,x\na,1\nb,2\nc,4\nTotal,7\n", None, "Line 5.*totals"),
        ("x,t,x\n1,a,2\n", None, "Columns 1 and 3 are both named 'x'"),
        ("x,t\n", None, "no rows"),
        ("", None, "empty"),
    ],
)
def test_a_fault_is_named_with_its_line_and_its_remedy(read, text, kind, message):
    with pytest.raises(PseudoOddsError, match=f"^loans.csv: .*{message}"):
        read(text, {"x": kind})


def test_a_rare_count_that_equals_the_sum_of_the_others_is_data(read):
    counts = [1, 1, 1, *[0] * 50, 3]
    text = "t,x\n" + "".join(f"a,{count}\n" for count in counts)
    assert read(text, {"x": None})["x"].tolist() == counts


def test_a_row_of_usual_flags_or_of_filled_gaps_is_data(read):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 30))).add_prefix("x")
    table.iloc[[50, -1]] = np.nan
    for data in (table.fillna(table.mean()), (table > 0.1) * 1):
        assert len(read(data.to_csv(index=False), Expected(keep_others=True))) == 200


def test_a_missing_column_is_named_with_its_near_match(read):
    with pytest.raises(PseudoOddsError, match=r"no column 'income'\. Is 'incom' meant"):
        read("age,incom\n1,2\n", {"age": None, "income": None})


@pytest.mark.parametrize("expected", [Expected({"age": None}), Expected(keep_others=True)])
def test_a_file_without_a_header_is_refused_without_showing_its_rows(read, expected):
    with pytest.raises(PseudoOddsError, match="header") as refusal:
        read("31,ann@example.org\n47,bob@example.org\n", expected)
    assert "@" not in str(refusal.value)


@pytest.mark.parametrize(("name", "pack"), [("a.csv", bytes), ("a.csv.gz", gzip.compress)])
def test_a_file_over_the_limit_is_pointed_to_parquet(read, monkeypatch, name, pack):
    monkeypatch.setattr(layout, "MOST_BYTES", 100)
    with pytest.raises(PseudoOddsError, match="Save it as Parquet"):
        read(pack(b"x\n" + b"1\n" * 100), {"x": None}, name)


@pytest.mark.parametrize("name", ["a.parquet", "a.xls", "a.csv.gz"])
def test_text_is_read_whatever_its_extension(read, name):
    assert_clean(read(CLEAN, TYPES, name))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_utf_16_is_asked_for_and_then_read(read, encoding):
    with pytest.raises(PseudoOddsError, match="--encoding utf-16"):
        read(CLEAN.encode(encoding), TYPES)
    assert_clean(read(CLEAN.encode(encoding), TYPES, encoding=encoding))


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(read, encoding):
    with pytest.raises(PseudoOddsError, match="Unknown --encoding"):
        read(CLEAN, TYPES, encoding=encoding)


def test_codes_keep_their_spelling_unless_numbers_print_back_the_same(read):
    frame = read("a,b,c\n001,1,1.10\n002,20,1.1\n", dict.fromkeys("abc", "code"))
    assert frame.to_dict("list") == {"a": ["001", "002"], "b": [1, 20], "c": ["1.10", "1.1"]}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("seed", range(10))
def test_a_random_table_from_pandas_comes_back_as_pandas_reads_it(read, seed, separator):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"LN{n}" for n in range(60)],
            "count": random.poisson(0.3, 60),
            "amount": random.normal(0, 100, 60).round(3),
            "level": random.choice(["a, b", 'say "x"', "two\nlines", "é;"], 60),
            "answers": random.choice(["1,2", "3", "2,3"], 60),
        }
    )
    frame = frame.mask((random.random(frame.shape) < 0.2) & frame.columns.isin(["amount", "level"]))
    text = frame[random.permutation(frame.columns)].to_csv(index=False, sep=separator)
    expected = pd.read_csv(io.StringIO(text), sep=separator)
    pd.testing.assert_frame_equal(read(text, Expected(keep_others=True)), expected)


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(PseudoOddsError, match=r"no file or folder .*absent\.csv"):
        read_table(tmp_path / "absent.csv", Expected(), Spelling(), Draw())
