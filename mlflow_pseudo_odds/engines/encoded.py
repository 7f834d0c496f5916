"""The engine for a pipeline that ends in any estimator: encode once, then call it in batches."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy import sparse

from mlflow_pseudo_odds.engines.batches import BATCH_ROWS, score_in_batches
from mlflow_pseudo_odds.engines.encoding import Encoder
from mlflow_pseudo_odds.engines.interface import EngineName, Floats, Scorer, Sweep, Unsupported
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.adapters import adapt
from mlflow_pseudo_odds.models.pipelines import library
from mlflow_pseudo_odds.models.predictor import Predictor

WIDEST_SPARSE = 200  # beyond this, filling in the zeros costs more than encoding again


class EncodedEngine:
    name: EngineName = "encoded"

    def __init__(
        self, predictor: Predictor, encoder: Encoder, final: Any, workers: Workers
    ) -> None:
        example = encoder.transform(encoder.example)
        if sparse.issparse(example) and encoder.width > WIDEST_SPARSE:
            raise Unsupported("the pipeline's encoded rows are wide and sparse")
        is_frame = isinstance(example, pd.DataFrame)
        if is_frame and any(dtype.kind not in "iuf" for dtype in example.dtypes):
            raise Unsupported("the pipeline's encoded rows are not all numbers")
        self._names = example.columns if is_frame else None
        self._is_sparse = sparse.issparse(example) and library(final) != "xgboost"
        adapter = adapt(final, {})
        self._predict = (
            adapter.margin if predictor.uses_margin and adapter.margin else adapter.predict
        )
        self._reader, self._encoder, self._workers = predictor.reader, encoder, workers
        self.width = encoder.width

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        encoded = [
            Sweep(pd.DataFrame(sweep.values, columns=sweep.columns), sweep.shared, sweep.picked)
            for sweep in self._encoder.sweeps(sweeps)
        ]
        return lambda rows, picks: score_in_batches(
            self._score,
            BATCH_ROWS,
            self._workers,
            pd.DataFrame(self._encoder.rows(rows)),
            encoded,
            picks,
        )

    def _score(self, batch: pd.DataFrame) -> Floats:
        if self._names is not None:
            return self._reader.call(self._predict, batch.set_axis(self._names, axis=1))
        matrix = batch.to_numpy()
        return self._reader.call(
            self._predict, sparse.csr_matrix(matrix) if self._is_sparse else matrix
        )
