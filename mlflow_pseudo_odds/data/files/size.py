"""The largest files accepted in the formats that have to be loaded whole."""

from mlflow_pseudo_odds.errors import PseudoOddsError

TEXT_BYTES = 2_000_000_000
EXCEL_BYTES = 200_000_000  # zipped, and each cell becomes a Python object


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise PseudoOddsError(
            f"It holds more than {limit / 1e6:,.0f} MB, the limit for its format. "
            "Save it as Parquet, which is sampled without being loaded whole."
        )
