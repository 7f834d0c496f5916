"""Calls to the MLflow store end soon, and a failure is told by its real cause."""

from collections.abc import Iterator
from contextlib import contextmanager

import mlflow
from mlflow.exceptions import MlflowException, RestException

from mlflow_pseudo_odds import patience
from mlflow_pseudo_odds.errors import PseudoOddsError, gist, without_credentials


@contextmanager
def store_calls(uri: str | None = None, seconds: int | None = None) -> Iterator[None]:
    """Only for calls to the store, by default the tracking one: any error in here is its own."""
    store = without_credentials(uri or mlflow.get_tracking_uri())
    try:
        with patience.waiting(seconds or patience.ANSWER_SECONDS):
            yield
    except PseudoOddsError:
        raise
    except Exception as error:  # each database and cloud store has errors of its own
        if _is_outage(error):
            cause = f"The MLflow store at {store} failed. Check that it is up, and run this again."
        elif isinstance(error, OSError):
            cause = "A file on this machine could not be read or written."
        else:
            cause = f"The MLflow store at {store} refused."
        raise PseudoOddsError(f"{cause} {gist(error)}") from None  # it may hold a password


def _is_outage(error: Exception) -> bool:
    if not isinstance(error, MlflowException):
        return type(error).__module__.startswith(("requests", "urllib3", "sqlalchemy"))
    if error.error_code == "INTERNAL_ERROR":  # also the code of any mistake that names none
        return isinstance(error, RestException) or error.message.startswith("API request")
    return error.error_code == "TEMPORARILY_UNAVAILABLE"
