"""A file gives the result of the table that it holds, or a refusal with the true cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from support import assert_same_curves, explain_log_odds, loans

from mlflow_pseudo_odds import PseudoOddsError, explain
from mlflow_pseudo_odds.prepare.sources import DataFile

X, y = loans(200, missing=False)
LOANS = X.assign(id=[f"L{n:04}" for n in range(200)], bad=y)[["id", *X.columns, "bad"]]
CSV = LOANS.to_csv(index=False).encode()
MODEL = LogisticRegression().fit(X[["income", "age", "debt"]], y)


def run(path, content, model=MODEL):
    path.write_bytes(content)
    return explain(model, path, "bad", pairs=0)


def written(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("separator", [",", "\t"])
def test_text_that_holds_a_comma_does_not_turn_fractions_into_thousands(tmp_path, separator):
    table = pd.DataFrame({"rate": [3.125, 4.375] * 50, "cover": ["1,2"] * 50 + ["2,3"] * 50})
    table.to_csv(tmp_path / "a.csv", index=False, sep=separator)
    if separator == ",":
        result = explain_log_odds(lambda rows: rows.rate, tmp_path / "a.csv")
        assert result["rate"].to_dict()["grid"] == [3.125, 4.375]
        assert result["cover"].to_dict()["grid"] == ["1,2", "2,3"]
    else:
        with pytest.raises(PseudoOddsError, match=r"Line 2, column 'rate'.*--decimal"):
            explain_log_odds(lambda rows: rows.rate, tmp_path / "a.csv")


@pytest.mark.parametrize("first", ["id", "job"])
@pytest.mark.parametrize(
    "footer",
    [
        "Source: core system,,,,,",
        "Vertraulich,NA,NA,NA,NA,NA",
        "200,,,,,",
        f"Total (200 loans),{X.income.sum():.1f},,,,",
        f"合計,{X.income.sum():.0f},{X.age.sum()},{X.debt.sum():.2f},all,{y.sum()}",
        f",{X.income.sum():.1f},{X.age.sum()},,,",
        "Average,101.3,44.7,0.51,,0.4",
        f",{X.income.mean():.1f},{X.age.mean()},{X.debt.mean():.2f},,",
        f"L9999,{X.income.mean():.2f},{X.age.mean():.2f},{X.debt.mean():.2f},sales,0",
        f"L9998,{X.income.sum():.1f},1,1,sales,0\nL9999,{X.income.max()},1,1,sales,0",
        "Rows,200,,,,\n,,,,,\nSource: core system,,,,,\nPrinted 4 May,,,,,",
    ],
)
def test_a_note_or_total_below_the_table_is_refused_by_its_line(tmp_path, first, footer):
    table = LOANS if first == "id" else LOANS[["job", "income", "age", "debt", "id", "bad"]]
    with pytest.raises(PseudoOddsError, match=r"Line 202 .* a note or a row of totals"):
        run(tmp_path / "a.csv", (table.to_csv(index=False) + footer).encode())


def test_a_total_above_the_table_is_refused_by_its_line(tmp_path):
    content = CSV.replace(b"\n", f"\nAll,{X.income.sum():.1f},,,,\n".encode(), 1)
    with pytest.raises(PseudoOddsError, match=r"Line 2 .* totals"):
        run(tmp_path / "a.csv", content)


def test_a_note_below_a_sheet_is_refused_by_its_row(tmp_path):
    table = pd.concat([LOANS, pd.DataFrame({"id": ["Source: core system"]})])
    with pytest.raises(PseudoOddsError, match="Row 202 of sheet 'Sheet1'"):
        run(tmp_path / "a.xlsx", written(table.to_excel, index=False))


@pytest.mark.parametrize(
    "last", ["L0200,,,,sales,1", "L0200,9000.5,,,,0", "L0200,80.1,40,,Total,1"]
)
def test_a_last_row_with_gaps_or_an_outlier_is_data(tmp_path, last):
    model = make_pipeline(SimpleImputer(), LogisticRegression()).fit(X[["income", "age"]], y)
    result = run(tmp_path / "a.csv", CSV + last.encode(), model)
    assert result.to_dict()["provenance"]["rows"] == 201


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("A.CSV.GZ", lambda: gzip.compress(CSV)),
        ("a.csv", lambda: bz2.compress(CSV)),
        ("a.csv.ZST", lambda: pa.compress(CSV, "zstd", asbytes=True)),
        ("a.csv.LZ4", lambda: pa.compress(CSV, "lz4", asbytes=True)),
        ("a.parquet.gzip", lambda: LOANS.to_parquet(compression="gzip")),
        ("a.csv", lambda: written(LOANS.to_excel, index=False, engine="openpyxl")),
    ],
)
def test_a_file_is_read_by_its_content_whatever_its_name(tmp_path, name, content):
    assert_same_curves(run(tmp_path / name, content()), explain(MODEL, LOANS, "bad", pairs=0))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: written(LOANS.to_csv, compression="zip"), "a zip archive"),
        (lambda: lzma.compress(CSV), "an xz archive"),
        (lambda: gzip.compress(written(LOANS.to_csv, compression="tar")), "tar archive"),
        (lambda: gzip.compress(LOANS.to_parquet()), "Parquet file, compressed with gzip"),
        (lambda: written(LOANS.to_feather), "Feather"),
        (lambda: written(LOANS.to_json, orient="records", lines=True), "JSON"),
        (lambda: LOANS.to_html().encode(), "HTML"),
        (lambda: written(LOANS.to_pickle), "binary data"),
        (lambda: gzip.compress(CSV)[:900], "complete"),
        (lambda: LOANS.to_parquet()[:900], "complete"),
        (lambda: written(LOANS.to_excel, engine="openpyxl")[:900], "complete"),
    ],
)
def test_another_format_or_a_cut_file_is_told_as_what_it_is(tmp_path, content, cause):
    with pytest.raises(PseudoOddsError, match=cause) as refusal:
        run(tmp_path / "a.dat", content())
    assert "cp1252" not in str(refusal.value)


@pytest.mark.parametrize("cell", ["CA1048576", "XFD1048576"])
def test_a_workbook_with_a_far_cell_is_refused_without_loading_it(tmp_path, cell):
    book = openpyxl.load_workbook(io.BytesIO(written(LOANS.to_excel, engine="openpyxl")))
    book.active[cell] = "x"
    with pytest.raises(PseudoOddsError, match="stray cell"):
        run(tmp_path / "a.xlsx", written(book.save))


def test_a_workbook_that_unpacks_to_too_much_is_refused_unopened(tmp_path):
    buffer = io.BytesIO(written(LOANS.to_excel, engine="openpyxl"))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", "")
        archive.filelist[-1].file_size = 600_000_000
    with pytest.raises(PseudoOddsError, match="500 MB"):
        run(tmp_path / "a.xlsx", buffer.getvalue())


@pytest.mark.parametrize("line", [b"a,1,1,1,a,1\n", b"\n"])
def test_a_small_file_of_too_many_lines_is_refused_before_it_is_parsed(tmp_path, line):
    with pytest.raises(PseudoOddsError, match="10,000,000 lines"):
        run(tmp_path / "a.csv.zst", pa.compress(CSV + line * 10_000_000, "zstd", asbytes=True))


def rare_values():
    """One row holds the only extreme, level and gap, and most rows have no weight."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": random.uniform(0, 1, 8000),
            "grade": random.choice(["a", "b"], 8000),
            "z": random.normal(size=8000),
            "w": (np.arange(8000) % 7 == 0) * 1.0,
        }
    )
    table.loc[7000, ["x", "grade", "z"]] = [50.0, "c", np.nan]
    return table


def test_a_sampled_parquet_file_gets_the_verdict_of_the_whole_table(tmp_path):
    rare_values().to_parquet(tmp_path / "a.parquet")
    options = {"max_rows": 200, "policy": {"features": {"x": {"monotone": "increasing"}}}}
    results = [
        explain_log_odds(lambda rows: np.where(rows.x > 10, -2, rows.x), data, **options)
        for data in (tmp_path / "a.parquet", rare_values())
    ]
    assert results[0].metrics["pseudo_odds/policy_violations"] == 1
    assert_same_curves(*results)


@pytest.mark.parametrize("max_rows", [500, 2000])
@pytest.mark.parametrize("weights", ["w", rare_values().w.to_numpy()], ids=["column", "array"])
def test_rows_without_weight_are_dropped_before_a_parquet_file_is_sampled(
    tmp_path, max_rows, weights
):
    rare_values().to_parquet(tmp_path / "a.parquet", row_group_size=900)
    results = [
        explain_log_odds(lambda rows: rows.x, data, max_rows=max_rows, sample_weights=weights)
        for data in (tmp_path / "a.parquet", rare_values())
    ]
    assert results[0].to_dict()["provenance"]["rows"] == min(max_rows, 1143)
    assert results[0].to_dict()["provenance"]["total_rows"] == 1143
    assert_same_curves(*results)


@pytest.mark.parametrize("named", [True, False])
def test_a_percentage_where_an_unsigned_pipeline_needs_a_number_is_named_by_line(tmp_path, named):
    rows = X[["income", "debt"]] if named else X[["income", "debt"]].to_numpy()
    model = make_pipeline(SimpleImputer(), LogisticRegression()).fit(rows, y)
    table = LOANS[["income", "debt", "bad"]].assign(debt=X.debt.map("{:.1%}".format))
    with pytest.raises(PseudoOddsError, match=r"Line 2, column 'debt': '[\d.]+%' is not a number"):
        run(tmp_path / "a.csv", table.to_csv(index=False).encode(), model)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_file_supplies_the_columns_that_options_name(tmp_path, form):
    table = LOANS.assign(owed=X.debt * X.income, years=np.arange(200) % 3)
    getattr(table, f"to_{form}")(tmp_path / "a", index=False)
    model = PoissonRegressor().fit(X[["income", "age", "debt"]], y)
    options = {
        "exposure": "years",
        "derived": {"debt": "owed / income"},
        "policy": {"forbidden": ["job"]},
        "max_rows": 100,
        "pairs": 0,
    }
    results = [explain(model, data, "bad", **options) for data in (tmp_path / "a", table)]
    assert results[0].metrics == pytest.approx(results[1].metrics)
    assert_same_curves(*results)


def test_a_column_that_labels_the_rows_keeps_its_spelling_and_is_no_input(tmp_path):
    X[["age"]].assign(id=[f"{n:03}" for n in range(200)]).to_csv(tmp_path / "a.csv", index=False)
    seen = set()

    def model(rows):
        assert list(rows) == ["age"]
        seen.update(rows.index)
        return rows.age / 50

    explain_log_odds(model, DataFile(tmp_path / "a.csv", index="id"))
    assert "007" in seen
