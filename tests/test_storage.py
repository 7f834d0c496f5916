"""Saved results: their schemas, their round trip, and format version 1."""

import copy
import hashlib
import itertools
import json
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml
from matplotlib.figure import Figure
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
        model,
        X,
        target,
        baseline=copy.deepcopy(model),
        by="job",
        pairs=[("age", "job")],
        charts=False,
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


def test_every_plot_method_draws_in_the_axes_that_it_is_given():
    result = explain(MODEL, X, features=["age", "job"], pairs=[("age", "job")], ice_lines=0)
    for plot in (result.plot, result["age"].plot, partial(result.plot_pair, "age", "job")):
        ax = Figure().subplots()
        assert plot(ax=ax) is ax.figure
        assert ax.has_data()


def test_no_ice_lines_are_stored_on_request():
    assert output(explain(MODEL, X, ice_lines=0), "age")["ice"] == []


def test_the_odds_table_is_saved_as_it_is_returned(tmp_path):
    result = explain(MODEL, X, y, charts=False)
    result.save(tmp_path)
    saved = pd.read_csv(tmp_path / "odds_table.csv")
    assert list(saved) == list(result.table())
    assert saved.odds_ratio.tolist() == pytest.approx(result.table().odds_ratio.tolist())
    assert saved[saved.feature == "job"].rows.sum() == len(X)


@pytest.mark.parametrize("name", ["odds", "effects"])
def test_format_version_1_always_opens_whole(name, tmp_path):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old

    stored = FIXTURES / "format-1" / name
    Explanation.load(stored).save(tmp_path)
    assert (tmp_path / "report.html").exists()
    for path in stored.rglob("*.json"):
        again = json.loads((tmp_path / path.relative_to(stored)).read_bytes())
        assert holds(again, json.loads(path.read_bytes()))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        (
            "summary.json",
            lambda text: text.replace('"format_version": 1', '"format_version": 3'),
            "version 3.*Upgrade",
        ),
        ("summary.json", lambda text: text[:200], "summary.json is damaged"),
        ("summary.json", lambda text: "[]", "is damaged"),
        (
            "summary.json",
            lambda text: text.replace('"slug": "age"', '"slug": "../age"'),
            "damaged.*slug",
        ),
        ("curves/age.json", lambda text: text.replace('"pdp":', '"pd":'), "damaged.*pdp"),
        ("curves/age.json", lambda text: text.replace('"ice":[', '"ice":[[1],'), "damaged.*ice"),
        (
            "curves/age.json",
            lambda text: text.replace('"grid":[', '"grid":[1,'),
            "damaged.*along the grid",
        ),
        ("curves/age.json", None, "Cannot read.*age.json.*incomplete"),
        (
            "curves/age.json",
            lambda text: text.replace('"importance":', '"importance":7,"earlier":'),
            "incomplete",
        ),
    ],
)
def test_a_newer_or_damaged_file_gets_a_clear_message(tmp_path, file, damage, message):
    path = shutil.copytree(FIXTURES / "format-1/odds", tmp_path / "result") / file
    path.write_text(damage(path.read_text())) if damage else path.unlink()
    with pytest.raises(PseudoOddsError, match=message):
        Explanation.load(tmp_path / "result")


@pytest.fixture(scope="module")
def results():
    """Two results that share one feature, and so the name of one curve file."""
    options = {"charts": False, "pairs": 0, "ice_lines": 0, "grid_points": 4}
    return [
        explain(MODEL, X, features=["age", "job"], **options),
        explain(MODEL, X[:150], features=["age", "debt"], **options),
    ]


def files_in(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def put(path, content=b"mine"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)


def test_saving_replaces_an_earlier_result_and_nothing_else(results, tmp_path):
    results[1].save(tmp_path / "clean")
    explain(MODEL, X, features=["job"]).save(tmp_path / "used")
    put(tmp_path / "used/notes.txt")
    results[1].save(tmp_path / "used")
    assert files_in(tmp_path / "used") == files_in(tmp_path / "clean") | {"notes.txt": b"mine"}
    assert not (tmp_path / "used/charts").exists()


@pytest.mark.parametrize("name", ["summary.csv", "summary.json", "curves/age.json", "curves"])
def test_the_user_s_own_file_is_never_overwritten(results, tmp_path, name):
    put(tmp_path / name)
    with pytest.raises(PseudoOddsError, match=f"would overwrite '{name}'"):
        results[0].save(tmp_path)
    assert files_in(tmp_path) == {name: b"mine"}


def test_a_saved_file_that_the_user_has_edited_is_the_user_s(results, tmp_path):
    results[0].save(tmp_path)
    put(tmp_path / "summary.csv", (tmp_path / "summary.csv").read_bytes() + b"checked by Ann")
    before = files_in(tmp_path)
    with pytest.raises(PseudoOddsError, match=r"would overwrite 'summary\.csv', which"):
        results[1].save(tmp_path)
    assert files_in(tmp_path) == before


def test_saving_without_charts_twice_leaves_the_user_s_charts(results, tmp_path):
    own = {"report.html": b"mine", "charts/age.png": b"mine"}
    for name in own:
        put(tmp_path / name)
    for result in results:
        result.save(tmp_path)
    assert own.items() <= files_in(tmp_path).items()


def test_a_list_of_checksums_reaches_nothing_outside_its_folder(results, tmp_path):
    put(tmp_path / "outside.txt")
    line = f"{hashlib.sha256(b'mine').hexdigest()}  ../outside.txt\n"
    put(tmp_path / "result/pseudo-odds.sha256", line.encode())
    results[0].save(tmp_path / "result")
    assert (tmp_path / "outside.txt").exists()


@pytest.mark.parametrize("earlier", ["none", "format 1", "format 2"])
def test_a_save_stopped_at_any_point_loads_whole_or_says_so_and_can_be_done_again(
    results, tmp_path, monkeypatch, earlier
):
    start = tmp_path / "start"
    start.mkdir()
    if earlier == "format 1":
        shutil.copytree(FIXTURES / "saved-by-0.1", start, dirs_exist_ok=True)
    elif earlier == "format 2":
        results[0].save(start)
    whole = [results[1].result, *([Explanation.load(start).result] if files_in(start) else [])]
    results[0].save(tmp_path / "clean")
    rename = Path.replace

    for allowed in itertools.count():
        folder = shutil.copytree(start, tmp_path / str(allowed))
        renames = itertools.count()

        def stopping(path, target, renames=renames, allowed=allowed):
            if next(renames) == allowed:
                raise KeyboardInterrupt
            return rename(path, target)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", stopping)
            results[1].save(folder)
            break
        try:
            outcome = Explanation.load(folder).result
        except PseudoOddsError as error:
            outcome = str(error)
        assert outcome in whole or "incomplete" in outcome
        results[0].save(folder)
        assert files_in(folder) == files_in(tmp_path / "clean")
    assert allowed > 5


def test_a_curve_of_another_result_is_noticed_even_where_its_figures_are_the_same(tmp_path):
    for lines in (0, 3):
        explain(MODEL, X, features="age", ice_lines=lines, charts=False).save(tmp_path / str(lines))
    shutil.copy(tmp_path / "3/curves/age.json", tmp_path / "0/curves/age.json")
    with pytest.raises(PseudoOddsError, match="incomplete"):
        Explanation.load(tmp_path / "0")


@pytest.mark.parametrize("own", [None, "report.html", "charts/job.png", "summary.csv"])
def test_a_folder_saved_by_the_first_release_is_replaced_where_its_files_are_recognised(
    results, tmp_path, own
):
    folder = shutil.copytree(FIXTURES / "saved-by-0.1", tmp_path / "old")
    assert Explanation.load(folder).passed
    results[1].save(tmp_path / "clean")
    if own == "summary.csv":
        put(folder / own, (folder / own).read_bytes().replace(b"office", b"Office"))
        with pytest.raises(PseudoOddsError, match=r"would overwrite 'summary\.csv', which"):
            results[1].save(folder)
        return
    if own:
        put(folder / own)
    results[1].save(folder)
    assert files_in(folder) == files_in(tmp_path / "clean") | ({own: b"mine"} if own else {})
