"""ONNX sessions and PyTorch modules, which take tensors and do not say what they give."""

import sys
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs

_ONNX_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


def onnx(session: Any) -> Adapter:
    """Runs the session itself, since the pyfunc cannot return a matrix for a DataFrame."""
    tensors = session.get_inputs()
    names = [output.name for output in session.get_outputs()]

    def dtype(tensor: Any) -> str:
        element = tensor.type.removeprefix("tensor(").removesuffix(")")
        return _ONNX_DTYPES.get(element, element)

    def run(feed: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(names, map(_unzipped, session.run(names, feed)), strict=True))

    def run_on_columns(rows: pd.DataFrame) -> dict[str, Any]:
        shapes = {tensor.name: (-1, 1)[: len(tensor.shape)] for tensor in tensors}
        return run(
            {t.name: rows[t.name].to_numpy(dtype(t)).reshape(shapes[t.name]) for t in tensors}
        )

    source = "the ONNX model's output"
    if len(tensors) > 1:
        return Adapter(run_on_columns, source, inputs=Inputs([tensor.name for tensor in tensors]))
    (tensor,) = tensors
    width = tensor.shape[-1] if isinstance(tensor.shape[-1], int) else None
    inputs = Inputs(width=width, as_array=True, array_dtype=dtype(tensor))
    return Adapter(lambda rows: run({tensor.name: rows}), source, inputs=inputs)


def _unzipped(output: Any) -> Any:
    """ZipMap gives a dict for each row, all with the same keys. pandas reads them far slower."""
    if not (isinstance(output, list) and output and isinstance(output[0], dict)):
        return output
    return {key: np.fromiter(map(itemgetter(key), output), float, len(output)) for key in output[0]}


def is_torch(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def torch(module: Any) -> Adapter:
    import torch

    def predict(rows: Any) -> Any:
        weight = next(module.parameters(), torch.zeros(0))
        with torch.no_grad():
            return module(torch.from_numpy(rows).to(weight)).cpu().numpy()

    inputs = Inputs(as_array=True, array_dtype=np.float64)
    return Adapter(predict, "the module's output", inputs=inputs)
