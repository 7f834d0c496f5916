"""CatBoost's own binary export, which it writes hundreds of times as fast as its JSON.

The file is FlatBuffers. Fields are numbered as in `catboost/libs/model/flatbuffers/*.fbs`.
"""

import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.interface import Unsupported

# By `ECtrType`, which has two kinds of mean, and two of frequency, that are read alike.
_KINDS = ("Borders", "Buckets", "MeanValue", "MeanValue", "Counter", "Counter")
_MISSING_PASSES = 2
_SLOT = np.dtype([("hash", "<u8"), ("index", "<u4")])
_NO_HASH = 2**64 - 1


class Number(NamedTuple):
    column: int
    borders: Floats
    missing_passes: bool


class Level(NamedTuple):
    category: int
    """A position among the categories."""
    hash: int


class Combination(NamedTuple):
    """What a counter looks up, and in which of the tables."""

    categories: tuple[int, ...]
    above: tuple[tuple[int, float], ...]
    """Whether a number, by its position among the numbers, is above a border."""
    levels: tuple[Level, ...]
    kind: int
    target: int


class Counter(NamedTuple):
    combination: Combination
    target_border: int
    prior: tuple[float, float]
    shift: float
    scale: float


class Counts(NamedTuple):
    """Of the training rows, for each hash of a combination."""

    kind: str
    hashes: Any
    """Rising."""
    counts: Any
    """(hash, count)"""
    rows: int


@dataclass(frozen=True)
class Export:
    numbers: list[Number]
    categories: list[int]
    """Their columns."""
    one_hot: list[Level]
    counters: list[tuple[Counter, Floats]]
    """Each with its borders."""
    counts: dict[Combination, Counts]
    depths: Positions
    splits: Positions
    """Each tree's levels, among the numbers' borders, `one_hot`, then the counters' borders."""
    leaves: Floats
    """(output, leaf), with all the trees end to end."""
    base: Floats


def exported(model: Any, form: str, pool: Any = None) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        model.save_model(str(path), format=form, pool=pool)
        return path.read_bytes()


def read_export(model: Any) -> Export:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unsupported("the tree engine does not take CatBoost's texts or embeddings")
    core, *tables = _buffers(exported(model, "cbm"))
    trees = core.table(1)
    if len(trees.vector(10, "u4")):
        raise Unsupported("the tree engine takes only CatBoost's symmetric trees")
    scale, bias = model.get_scale_and_bias()
    leaves = scale * trees.vector(8, "f8").reshape(-1, trees.scalar(0, "i")).T
    return Export(
        numbers=[
            Number(t.scalar(2, "i"), t.vector(3, "f4"), t.scalar(5, "b") == _MISSING_PASSES)
            for t in trees.tables(5)
        ],
        categories=[t.scalar(1, "i") for t in trees.tables(4)],
        one_hot=[Level(t.scalar(0, "i"), h) for t in trees.tables(6) for h in t.items(1, "i4")],
        counters=[(_counter(t.table(0)), t.vector(1, "f4")) for t in trees.tables(7)],
        counts={_combination(t.table(0)): _counts(t) for t in tables},
        depths=trees.vector(2, "i4").astype(np.intp),
        splits=trees.vector(1, "i4").astype(np.intp),
        leaves=np.ascontiguousarray(leaves),
        base=np.zeros(len(leaves)) + bias,
    )


class _Table:
    """FlatBuffers' record: its fields are found through a list of their offsets."""

    def __init__(self, content: bytes, pointer: int) -> None:
        self._content = content
        self._at = self._followed(pointer)
        listed = self._at - self._read("i", self._at)
        count = self._read("H", listed) // 2 - 2
        self._offsets = dict(enumerate(struct.unpack_from(f"<{count}H", content, listed + 4)))

    def scalar(self, field: int, form: str, default: float = 0) -> Any:
        offset = self._offsets.get(field)
        return self._read(form, self._at + offset) if offset else default

    def table(self, field: int) -> "_Table":
        return _Table(self._content, self._at + self._offsets[field])

    def tables(self, field: int) -> list["_Table"]:
        start, count = self._span(field)
        return [_Table(self._content, start + 4 * each) for each in range(count)]

    def vector(self, field: int, dtype: str) -> Any:
        start, count = self._span(field)
        return np.frombuffer(self._content, dtype, count, start)

    def items(self, field: int, dtype: str) -> tuple[Any, ...]:
        return tuple(self.vector(field, dtype).tolist())

    def _span(self, field: int) -> tuple[int, int]:
        if not (offset := self._offsets.get(field)):
            return 0, 0
        start = self._followed(self._at + offset)
        return start + 4, self._read("I", start)

    def _followed(self, pointer: int) -> int:
        return pointer + self._read("I", pointer)

    def _read(self, form: str, at: int) -> Any:
        return struct.unpack_from(f"<{form}", self._content, at)[0]


def _buffers(content: bytes) -> Iterator[_Table]:
    """The trees, then after their number the tables of counts. Each follows its size."""
    size = struct.Struct("<I").unpack_from
    yield _Table(content, 8)
    at = 12 + size(content, 4)[0]
    for _ in range(size(content, at - 4)[0] if at < len(content) else 0):
        yield _Table(content, at + 4)
        at += 4 + size(content, at)[0]


def _combination(base: _Table) -> Combination:
    parts = base.table(0)
    return Combination(
        categories=parts.items(0, "i4"),
        above=parts.items(1, "i4,f4"),
        levels=tuple(map(Level._make, parts.items(2, "i4,i4"))),
        kind=base.scalar(1, "b"),
        target=base.scalar(2, "i"),
    )


def _counter(table: _Table) -> Counter:
    return Counter(
        combination=_combination(table.table(0)),
        target_border=table.scalar(1, "i"),
        prior=(table.scalar(2, "f"), table.scalar(3, "f", 1)),
        shift=table.scalar(4, "f"),
        scale=table.scalar(5, "f", 1),
    )


def _counts(table: _Table) -> Counts:
    kind, slots = _KINDS[table.table(0).scalar(1, "b")], table.vector(1, "u1").view(_SLOT)
    slots = slots[slots["hash"] != _NO_HASH]
    slots = slots[np.argsort(slots["hash"])]
    width = {"Counter": 1, "MeanValue": 2}.get(kind, table.scalar(4, "i"))
    stored = table.vector(2, "u1").view("i4").reshape(-1, width)[slots["index"]]
    counts = stored.astype(np.float32)
    if kind == "MeanValue":  # a sum, beside a count
        counts[:, 0] = stored[:, 0].view("f4")
    return Counts(kind, slots["hash"].copy(), counts, table.scalar(3, "i"))
