"""Marking a model version, whose page shows only tags and a description."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import mlflow
from mlflow.exceptions import MlflowException

from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning, gist, without_credentials
from mlflow_pseudo_odds.report.markdown import summary_markdown
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.tracking.runs import report_link

STATUS_TAG, RUN_TAG = "pseudo_odds.status", "pseudo_odds.run_id"
DESCRIPTION_LIMIT = 4_999  # the column is declared to hold 5,000

_START, _END = "<!-- pseudo_odds:start -->", "<!-- pseudo_odds:end -->"
# A marker that has lost its partner is left alone, with the owner's text after it.
_BLOCK = re.compile(f"{_START}(?:(?!{_START}).)*?{_END}", re.DOTALL)
_URI = re.compile(r"models:/(?P<name>[^/]+?)(?:@(?P<alias>[^/@]+)|/(?P<version>[^/]+))/?")


@dataclass(frozen=True)
class Version:
    name: str
    number: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    def mark_incomplete(self) -> None:
        """So that a review that dies leaves no earlier verdict standing."""
        client = mlflow.MlflowClient()
        client.set_model_version_tag(self.name, self.number, STATUS_TAG, "incomplete")
        version = client.get_model_version(self.name, self.number)
        if RUN_TAG in version.tags:
            client.delete_model_version_tag(self.name, self.number, RUN_TAG)
        if _BLOCK.search(version.description or ""):
            self._describe(lambda _: "**Pseudo-odds review: incomplete.**")

    def mark_reviewed(self, result: Result, run_id: str) -> None:
        link = report_link(run_id, result)
        if not self._describe(lambda room: summary_markdown(result, link, room)):
            warnings.warn(
                f"The description of {self.uri} has no room for the review, so only its "
                "tags are set.",
                PseudoOddsWarning,
                stacklevel=3,
            )
        verdict, client = result.summary.policy, mlflow.MlflowClient()
        status = "reviewed" if verdict is None else "passed" if verdict.passed else "failed"
        client.set_model_version_tag(self.name, self.number, RUN_TAG, run_id)
        client.set_model_version_tag(self.name, self.number, STATUS_TAG, status)  # last of all

    def _describe(self, write: Callable[[int], str | None]) -> bool:
        """Put a block in the description, read only now, since its owner may have edited it."""
        client = mlflow.MlflowClient()
        description = client.get_model_version(self.name, self.number).description or ""
        before, *rest = _BLOCK.split(description)
        after, gap = "".join(rest), "\n\n" if before and not rest else ""
        opening, closing = f"{gap}{_START}\n\n", f"\n\n{_END}"
        room = DESCRIPTION_LIMIT - len(before + opening + closing + after)
        text = write(room)
        block = opening + text + closing if text and len(text) <= room else ""
        if before + block + after != description:
            client.update_model_version(self.name, self.number, before + block + after)
        return bool(block)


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
    name, alias, wanted = parts["name"], parts["alias"], parts["version"]
    try:
        client = mlflow.MlflowClient()
        if alias and alias.lower() != "latest":
            versions = [client.get_model_version_by_alias(name, alias)]
        elif wanted and wanted.isdigit():
            versions = [client.get_model_version(name, wanted)]
        else:
            latest = client.get_registered_model(name).latest_versions  # one for each stage
            stage = (alias or wanted).lower()
            versions = [each for each in latest if stage in ("latest", each.current_stage.lower())]
    except MlflowException as error:
        raise PseudoOddsError(
            f"Cannot find {uri}. Check it and MLFLOW_TRACKING_URI. {gist(error)}"
        ) from None
    if not versions:
        raise PseudoOddsError(f"{uri} has no version. Give a version number or an alias.")
    return Version(name, str(max(int(each.version) for each in versions)))
