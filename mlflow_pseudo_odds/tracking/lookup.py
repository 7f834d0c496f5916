"""Asking the registry which version a URI means, and which version holds a model."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException

from mlflow_pseudo_odds.errors import PseudoOddsError, gist, without_credentials
from mlflow_pseudo_odds.tracking.store import store_calls

_URI = re.compile(r"models:/(?P<name>[^/]+?)(?:@(?P<alias>[^/@]+)|/(?P<version>[^/]+))/?")


@dataclass(frozen=True)
class Version:
    name: str
    number: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def is_registered(uri: object) -> bool:
    return isinstance(uri, str) and _URI.fullmatch(uri) is not None


def resolve(uri: str) -> Version:
    """The version that a URI means now. An alias may move while the review runs."""
    parts = _URI.fullmatch(uri) if isinstance(uri, str) else None
    if parts is None:
        raise PseudoOddsError(
            f"A review marks a registered version, and {without_credentials(str(uri))[:200]} is "
            "none. Give models:/name/1 or models:/name@alias."
        )
    with store_calls(mlflow.get_registry_uri()):
        try:
            versions = _matching(parts["name"], parts["alias"], parts["version"])
        except MlflowException as error:
            if error.get_http_status_code() not in (400, 404):  # an unknown alias gives 400
                raise
            raise PseudoOddsError(
                f"Cannot find {uri}. Check it and MLFLOW_TRACKING_URI. {gist(error)}"
            ) from None
    if not versions:
        raise PseudoOddsError(f"{uri} has no version. Give a version number or an alias.")
    newest = max(versions, key=lambda each: int(each.version))
    return Version(newest.name, str(newest.version))


def _matching(name: str, alias: str | None, wanted: str) -> list[Any]:
    client = mlflow.MlflowClient()
    if alias and alias.lower() != "latest":
        return [client.get_model_version_by_alias(name, alias)]
    if not alias and wanted.isdigit():
        return [client.get_model_version(name, wanted)]
    latest = client.get_registered_model(name).latest_versions  # one for each stage
    if latest is None:  # Unity Catalog has no stages
        latest = _search("name", "=", name)
    stage = (alias or wanted).lower()
    return [each for each in latest if stage == "latest" or stage == _stage(each)]


def _stage(version: Any) -> str:
    return (version.current_stage or "").lower()


def is_the_model_of(version: Version, model: Any) -> bool:
    """Whether a pyfunc, or a URI of any kind, is the very model that the version holds."""
    with suppress(PseudoOddsError), store_calls():  # what cannot be read is refused as it loads
        is_uri = isinstance(model, str | os.PathLike)
        metadata = _metadata(os.fspath(model)) if is_uri else getattr(model, "metadata", None)
        uuid = getattr(metadata, "model_uuid", None)
        return uuid is not None and uuid == _metadata(version.uri).model_uuid
    return False


def only_version_of(metadata: Any) -> str | None:
    """The evaluator is not told the model's URI. Where just one version holds it, that is it."""
    if metadata is None or metadata.model_uuid is None:
        return None
    with suppress(PseudoOddsError), store_calls():  # a registry that cannot say confirms nothing
        uris = [
            version.uri
            for version in _possible_holders(metadata)
            if _metadata(version.uri).model_uuid == metadata.model_uuid
        ]
        return uris[0] if len(uris) == 1 else None
    return None


def _possible_holders(metadata: Any) -> set[Version]:
    """Versions of the model's run, those whose source names it or its run, and their copies."""
    found = _search("run_id", "=", metadata.run_id) if metadata.run_id else []
    for identifier in filter(None, (metadata.run_id, getattr(metadata, "model_id", None))):
        found += _search("source_path", "LIKE", f"%{identifier}%")
    versions = set()
    while found:
        each = found.pop()
        version = Version(each.name, str(each.version))
        if version not in versions and not each.run_id:  # a copy keeps any run
            found += _search("source_path", "=", version.uri)
        versions.add(version)
    return versions


def _search(key: str, comparison: str, value: str) -> list[Any]:
    quote = '"' if "'" in value else "'"  # MLflow's filters have no escapes
    if quote in value:
        raise PseudoOddsError(f"MLflow cannot search for {value}. Give a version number.")
    return mlflow.search_model_versions(filter_string=f"{key} {comparison} {quote}{value}{quote}")


def _metadata(uri: str) -> Any:
    return mlflow.models.Model.load(uri)
