"""The one error and the one warning that users meet, and the wording they share."""

import difflib
import re
from collections.abc import Iterable


class PseudoOddsError(ValueError):
    """The job cannot be done as asked. The message gives the cause and the remedy."""


class PseudoOddsWarning(UserWarning):
    """The job was done, but the result needs care. The report says the same."""


def unknown(kind: str, name: object, known: Iterable[object]) -> PseudoOddsError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded_name = {str(each).casefold(): each for each in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded_name, n=1)
    if nearest:
        hint = f"Did you mean {by_folded_name[nearest[0]]!r}?"
    else:
        hint = f"Choose from: {listing(by_folded_name.values(), most=25)}."
    return PseudoOddsError(f"Unknown {kind} {name!r}. {hint}")


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quoted names between commas, cut short when there are many."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def without_credentials(text: str) -> str:
    """Remove the user, password and query of each URI in the text."""
    text = re.sub(r"(?<=://)\S*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)


def gist(error: BaseException) -> str:
    """Another library's error in one line, to quote as the cause of one of ours."""
    # MLflow's schema errors print the rows first, and the reason after "Error:".
    reason = str(error).rpartition(". Error: ")[2].strip().partition("\n")[0]
    return f"{type(error).__name__}: {without_credentials(reason)[:300]}"
