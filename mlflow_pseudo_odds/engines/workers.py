"""What one job's engines share: threads, a progress bar, and the trees that were imported."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from mlflow_pseudo_odds.engines.blocks import Remembering

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Workers(Remembering):
    """Threads run NumPy and Numba only. A model's own code always runs on the caller's thread."""

    def __init__(self, threads: int, progress: bool | None = False) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, "pseudo-odds")
        self._progress = progress
        self._bar: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """An engine that is shipped to Spark gets one thread: Spark runs a task on each core."""
        return Workers, (1,)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, task: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        return list(map(task, items) if self.threads == 1 else self._pool.map(task, items))

    def parts(self, rows: int, most: int) -> list[slice]:
        """Even parts of at most so many rows, that keep every thread busy to the end."""
        count = -(-rows // (most * self.threads)) * self.threads if rows > most else 1
        size = max(-(-rows // count), 1)
        return [slice(start, start + size) for start in range(0, rows, size)]

    @contextmanager
    def counting(self, rows: int, label: str) -> Iterator[None]:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if not (watched if self._progress is None else self._progress):
            yield
            return
        from tqdm import tqdm

        shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        delay = 0 if self._progress else 1
        with tqdm(total=rows, desc=label, bar_format=shape, leave=False, delay=delay) as self._bar:
            yield
        self._bar = None

    def advance(self, rows: float) -> None:
        if self._bar is not None:
            self._bar.update(min(rows, self._bar.total - self._bar.n))

    def reach(self, rows: int) -> None:
        if self._bar is not None:
            self.advance(max(rows - self._bar.n, 0))
