"""Which reader a file goes to."""

from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files.columns import typed_frame
from mlflow_pseudo_odds.data.files.delimited import read_delimited
from mlflow_pseudo_odds.data.files.excel import read_excel
from mlflow_pseudo_odds.data.files.parquet import read_parquet
from mlflow_pseudo_odds.data.files.spelling import Spelling
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError, gist

_PARQUET = {".parquet", ".parq", ".pq"}
_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_table(
    path: Path, expected: Expected, spelling: Spelling, max_rows: int | None, seed: int
) -> Table:
    """The expected columns of a file. Only Parquet is cut to `max_rows` while it is read."""
    name = path.absolute().name
    if not path.exists():
        raise PseudoOddsError(f"There is no file or folder {str(path)!r}. Check the path.")
    try:
        if path.is_dir() or path.suffix.lower() in _PARQUET:
            frame, drawn_from = read_parquet(path, expected, spelling, max_rows, seed)
            return Table(frame, name, drawn_from)
        read = read_excel if path.suffix.lower() in _EXCEL else read_delimited
        return Table(typed_frame(read(path, expected, spelling), expected, spelling), name)
    except PseudoOddsError as error:
        raise PseudoOddsError(f"{name}: {error}") from None
    except (OSError, pa.ArrowException, CalamineError) as error:
        raise PseudoOddsError(
            f"{name} cannot be read ({gist(error)}). Check that it is complete, "
            "and that its extension matches its format."
        ) from error
