"""Saved results: their schemas, their round trip, and format version 1."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import loans, output, pipeline

from mlflow_pseudo_odds import Explanation, PseudoOddsError, explain
from mlflow_pseudo_odds.results.schemas import FOLDER, schemas

FIXTURES = Path(__file__).parent / "fixtures"
X, y = loans(200)
MODEL = pipeline(LogisticRegression()).fit(X, y)


def test_the_shipped_schemas_are_those_of_the_code():
    """`make schemas` writes them again."""

    def outline(schema):
        """What every version of pydantic writes alike."""
        parts = {"": schema, **schema["$defs"]}
        return {
            (name, key, field.get("description"))
            for name, part in parts.items()
            for key, field in part.get("properties", {}).items()
        }

    shipped = {path.name: outline(json.loads(path.read_bytes())) for path in FOLDER.iterdir()}
    assert shipped == {name: outline(schema) for name, schema in schemas().items()}


def test_the_schemas_refuse_what_is_not_in_the_format():
    curve, policy = (
        explain(MODEL, X)["age"].to_dict(),
        yaml.safe_load((FIXTURES.parents[1] / "examples/policy.yaml").read_text()),
    )
    jsonschema.validate(policy, schemas()["policy.schema.json"])
    del curve["outputs"][0]["pseudo_odds"]
    for content, name in ((curve, "curve"), (policy | {"feature": {}}, "policy")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(content, schemas()[f"{name}.schema.json"])


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_a_result_comes_back_as_it_was_saved(tmp_path, kind):
    final = LinearRegression() if kind == "regression" else LogisticRegression()
    target = X.age % 3 if kind == "multiclass" else y
    model = pipeline(final).fit(X, target)
    result = explain(
        model, X, target, baseline=model, by="job", pairs=[("age", "job")], charts=False
    )
    result.save(tmp_path)
    loaded = Explanation.load(tmp_path)
    assert loaded.result == result.result
    assert json.loads((tmp_path / "curves/debt.json").read_bytes()) == result["debt"].to_dict()
    assert loaded.summary.importance.is_monotonic_decreasing


def test_a_curve_as_a_frame_has_a_row_for_missing():
    result = explain(MODEL, X)
    frame, figures = result["job"].to_frame(), output(result, "job")
    assert frame.value[:3].tolist() == ["office", "sales", "self"]
    assert frame.pseudo_odds.tolist() == [
        *figures["pseudo_odds"],
        figures["missing"]["pseudo_odds"],
    ]
    assert frame["count"].sum() == len(X)
    with pytest.raises(KeyError, match="Did you mean 'job'"):
        result["Job"]


def test_no_ice_lines_are_stored_on_request():
    assert output(explain(MODEL, X, ice_lines=0), "age")["ice"] == []


def test_saving_replaces_an_earlier_result_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    explain(MODEL, X).save(tmp_path)
    explain(MODEL, X, features=["age"], charts=False).save(tmp_path)
    files = {
        path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()
    }
    assert files == {"notes.txt", "summary.json", "summary.csv", "curves/age.json"}


@pytest.mark.parametrize("name", ["odds", "effects"])
def test_format_version_1_always_opens_whole(name, tmp_path):
    stored = FIXTURES / "format-1" / name
    result = Explanation.load(stored)
    result.save(tmp_path)
    assert (tmp_path / "report.html").exists()
    for path in stored.rglob("*.json"):
        assert json.loads((tmp_path / path.relative_to(stored)).read_bytes()) == json.loads(
            path.read_bytes()
        )


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        (
            "summary.json",
            lambda text: text.replace('"format_version": 1', '"format_version": 2'),
            "version 2.*Upgrade",
        ),
        ("summary.json", lambda text: text[:200], "summary.json is damaged"),
        ("summary.json", lambda text: "[]", "is damaged"),
        (
            "summary.json",
            lambda text: text.replace('"slug": "age"', '"slug": "../age"'),
            "damaged.*slug",
        ),
        ("curves/age.json", lambda text: text.replace('"pdp":', '"pd":'), "damaged.*pdp"),
        (
            "curves/age.json",
            lambda text: text.replace('"grid":[', '"grid":[1,'),
            "damaged.*along the grid",
        ),
        ("curves/age.json", None, "Cannot read.*age.json"),
    ],
)
def test_a_newer_or_damaged_file_gets_a_clear_message(tmp_path, file, damage, message):
    path = shutil.copytree(FIXTURES / "format-1/odds", tmp_path / "result") / file
    path.write_text(damage(path.read_text())) if damage else path.unlink()
    with pytest.raises(PseudoOddsError, match=message):
        Explanation.load(tmp_path / "result")
