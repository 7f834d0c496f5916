"""What a file cannot say about itself. Each field is a flag of the command line."""

from dataclasses import dataclass

from mlflow_pseudo_odds.errors import PseudoOddsError


@dataclass(frozen=True)
class Spelling:
    encoding: str = "utf-8"
    na_values: tuple[str, ...] = ()
    date_format: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise PseudoOddsError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
