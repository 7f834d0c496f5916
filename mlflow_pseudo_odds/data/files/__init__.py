"""A CSV, Excel or Parquet file becomes the table that a model expects."""

from mlflow_pseudo_odds.data.files.cells import Spelling
from mlflow_pseudo_odds.data.files.read import read_table

__all__ = ["Spelling", "read_table"]
