"""The writes to a version, in a real registry, when they fail, race or are not supported."""

import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from mlflow import MlflowClient
from mlflow.entities.model_registry import RegisteredModel
from mlflow.exceptions import MlflowException, RestException

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning
from mlflow_pseudo_odds.tracking.description import Block
from mlflow_pseudo_odds.tracking.lookup import Version, resolve
from mlflow_pseudo_odds.tracking.marking import mark_incomplete, mark_reviewed

WRITES = ("update_model_version", "set_model_version_tag", "delete_model_version_tag")
STATUS = {"earlier": "passed", "good": "passed", "bad": "failed"}


@pytest.fixture
def version(store):
    name = uuid.uuid4().hex
    store.create_registered_model(name)
    return Version(name, str(store.create_model_version(name, "model").version))


def review(version, run_id):
    heading = "Policy passed" if STATUS[run_id] == "passed" else "Policy failed: 1 breach"
    mark_incomplete(version)
    mark_reviewed(version, STATUS[run_id], run_id, Block(heading, [f"Run {run_id}."]))


def page(version):
    """The status, the run in the tag, and the runs in the description."""
    found = MlflowClient().get_model_version(version.name, version.number)
    described = [run_id for run_id in STATUS if f"Run {run_id}." in found.description]
    return found.tags.get("pseudo_odds.status"), found.tags.get("pseudo_odds.run_id"), described


def around_writes(patch, hook):
    """Call `hook(number, write)` in place of each write."""
    numbers = itertools.count()
    for name in WRITES:
        write = getattr(MlflowClient, name)
        patch.setattr(
            MlflowClient, name, lambda *a, write=write: hook(next(numbers), lambda: write(*a))
        )


def unavailable():
    return RestException({"error_code": "TEMPORARILY_UNAVAILABLE", "message": "503"})


@pytest.mark.parametrize("run_id", ["good", "bad"])
def test_after_every_write_the_description_says_no_more_than_the_tags(version, monkeypatch, run_id):
    review(version, "earlier")
    pages = []
    around_writes(monkeypatch, lambda _, write: (write(), pages.append(page(version))))
    review(version, run_id)
    assert pages == [
        ("passed", "earlier", []),
        ("incomplete", "earlier", []),
        ("incomplete", None, []),
        ("incomplete", run_id, []),
        (STATUS[run_id], run_id, []),
        (STATUS[run_id], run_id, [run_id]),
    ]


@pytest.mark.parametrize("failing", range(6))
@pytest.mark.parametrize("is_applied", [False, True])
def test_a_write_that_fails_leaves_no_pass(version, monkeypatch, failing, is_applied):
    def fail_once(number, write):
        if is_applied or number != failing:
            write()
        if number == failing:
            raise unavailable()

    review(version, "earlier")
    around_writes(monkeypatch, fail_once)
    with pytest.raises(PseudoOddsError, match="Check that it is up"):
        review(version, "good")
    status, _, described = page(version)
    assert (status, described) == ("incomplete", [])


@pytest.mark.parametrize("at", range(5))
@pytest.mark.parametrize(("first", "second"), [("good", "bad"), ("bad", "good"), ("good", None)])
def test_a_review_that_cuts_in_before_any_write_leaves_one_whole_review(
    version, monkeypatch, at, first, second
):
    def cut_in(number, write):
        if number == at:
            review(version, second) if second else mark_incomplete(version)
        write()

    around_writes(monkeypatch, cut_in)
    review(version, first)
    assert page(version) == (STATUS[first], first, [first])


def test_reviews_at_once_leave_one_whole_review(version):
    with ThreadPoolExecutor(2) as threads:
        for _ in range(4):
            list(threads.map(review, [version] * 2, ["good", "bad"]))
            assert page(version) in [("passed", "good", ["good"]), ("failed", "bad", ["bad"])]


# What Unity Catalog does is imitated, from MLflow's source and its users' reports.


def test_a_registry_that_refuses_a_dot_gets_an_underscore(store, version, monkeypatch):
    set_tag = MlflowClient.set_model_version_tag

    def refuse_dots(client, name, number, key, value):
        if "." in key:
            raise MlflowException.invalid_parameter_value(f"Tag name {key} is not valid")
        set_tag(client, name, number, key, value)

    monkeypatch.setattr(MlflowClient, "set_model_version_tag", refuse_dots)
    review(version, "good")
    tags = store.get_model_version(version.name, version.number).tags
    assert tags == {"pseudo_odds_status": "passed", "pseudo_odds_run_id": "good"}
    mark_incomplete(version)
    tags = store.get_model_version(version.name, version.number).tags
    assert tags == {"pseudo_odds_status": "incomplete"}


def test_a_registry_without_tags_gets_the_description(version, monkeypatch):
    def no_tags(*_):
        raise NotImplementedError("Method not implemented")

    monkeypatch.setattr(MlflowClient, "set_model_version_tag", no_tags)
    with pytest.warns(PseudoOddsWarning, match="has no tags"):
        review(version, "good")
    assert page(version) == (None, None, ["good"])


def test_latest_is_found_in_a_registry_that_lists_no_latest_versions(store, version, monkeypatch):
    store.create_model_version(version.name, "model")
    monkeypatch.setattr(MlflowClient, "get_registered_model", lambda _, name: RegisteredModel(name))
    assert resolve(f"models:/{version.name}/latest").number == "2"
