"""A CSV, Excel or Parquet file becomes the table that a model expects."""

from mlflow_pseudo_odds.data.files.read import read_table
from mlflow_pseudo_odds.data.files.spelling import Spelling

__all__ = ["Spelling", "read_table"]
