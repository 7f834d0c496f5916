"""Names that are safe as file names and metric keys."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

# A saved `EvaluationResult` puts all artifacts in one folder, so these stems are taken.
FIXED_FILES = ("summary", "overview", "report")


def slugs(names: Sequence[str], longest: int = 100) -> dict[str, str]:
    """A slug for each name, distinct even where letter case is ignored."""
    uses = Counter(name.lower() for name in [*names, *FIXED_FILES])
    plain = re.compile(rf"[A-Za-z0-9_-]{{1,{longest}}}")
    return {
        name: name if plain.fullmatch(name) and uses[name.lower()] == 1 else _hashed(name)
        for name in names
    }


def _hashed(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    readable = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:40] or "name"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
