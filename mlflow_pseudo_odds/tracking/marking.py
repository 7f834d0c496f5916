"""Marking a model version, whose page shows only tags and a description.

The registry has no transaction, so the order of the writes keeps the page honest. The status tag
never shows a verdict before its run, and the description never shows one that the tag does not.
"""

import random
import time
import warnings
from contextlib import suppress
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException

from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning
from mlflow_pseudo_odds.tracking.description import Block, with_block
from mlflow_pseudo_odds.tracking.lookup import Version
from mlflow_pseudo_odds.tracking.store import store_calls

STATUS_TAG = "pseudo_odds.status"
RUN_TAG = "pseudo_odds.run_id"

_INCOMPLETE = Block("Incomplete", ["Generated. The last review has not finished."])
_ATTEMPTS = 8


def mark_incomplete(version: Version) -> None:
    """So that a review that dies leaves no earlier verdict standing."""
    _mark(version, "incomplete", None, _INCOMPLETE)


def mark_reviewed(version: Version, status: str, run_id: str, block: Block) -> None:
    page = _mark(version, status, run_id, block)
    if not with_block(page.description or "", block)[1]:
        _warn(f"The description of {version.uri} has no room for the review. Shorten it.")
    if not page.tags:
        _warn(f"This registry has no tags, so {version.uri} has no {STATUS_TAG}.")


def _warn(message: str) -> None:
    warnings.warn(message, PseudoOddsWarning, stacklevel=5)


def _mark(version: Version, status: str, run_id: str | None, block: Block) -> Any:
    with store_calls(mlflow.get_registry_uri()):
        try:
            return _settle(version, status, run_id, block)
        except BaseException:
            with suppress(MlflowException):
                _withdraw(version)
            raise


def _settle(version: Version, status: str, run_id: str | None, block: Block) -> Any:
    """Write until a reading shows all of it, so that of two reviews at once, one stands whole."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _withdraw(version)
            if run_id:
                _set_tag(version, RUN_TAG, run_id)
                _set_tag(version, STATUS_TAG, status)
                _describe(version, block)
        except MlflowException as error:  # a database gives this code where two writes collide
            if error.error_code != "BAD_REQUEST" or attempt == _ATTEMPTS:
                raise
        else:
            page = _read(version)
            tags = [page.tags.get(_spelling(page, key)) for key in (STATUS_TAG, RUN_TAG)]
            description = page.description or ""
            is_described = with_block(description, block)[0] == description
            if is_described and (tags == [status, run_id] or not page.tags):
                return page
        time.sleep(random.SystemRandom().uniform(0, 0.05 * 2**attempt))
    raise PseudoOddsError(f"Something else keeps changing {version.uri}. Review it again later.")


def _withdraw(version: Version) -> None:
    page = _read(version)
    try:
        _describe(version, _INCOMPLETE)
    finally:  # even so, since programs gate on it
        _set_tag(version, STATUS_TAG, "incomplete")
    if (key := _spelling(page, RUN_TAG)) in page.tags:
        mlflow.MlflowClient().delete_model_version_tag(version.name, version.number, key)


def _describe(version: Version, block: Block) -> None:
    description = _read(version).description or ""  # only now, since its owner may be editing it
    changed = with_block(description, block)[0]
    if changed != description:
        mlflow.MlflowClient().update_model_version(version.name, version.number, changed)


def _set_tag(version: Version, key: str, value: str) -> None:
    page = _read(version)
    key = _spelling(page, key)
    if page.tags.get(key) == value:
        return
    client = mlflow.MlflowClient()
    try:
        client.set_model_version_tag(version.name, version.number, key, value)
    except NotImplementedError:  # Unity Catalog's open-source server has no tags
        pass
    except MlflowException as error:
        if error.error_code != "INVALID_PARAMETER_VALUE":
            raise
        client.set_model_version_tag(version.name, version.number, _without_dot(key), value)


def _spelling(page: Any, key: str) -> str:
    """Some releases of Unity Catalog refuse a dot in a key."""
    return _without_dot(key) if _without_dot(key) in page.tags else key


def _without_dot(key: str) -> str:
    return key.replace(".", "_")


def _read(version: Version) -> Any:
    return mlflow.MlflowClient().get_model_version(version.name, version.number)
