"""What one job's engines share: threads, a progress bar, and the trees that were imported."""

import math
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from mlflow_pseudo_odds.engines.blocks import Remembering

Item = TypeVar("Item")
Answer = TypeVar("Answer")


FEWEST_VALUES = 250_000  # on smaller arrays, threads lose more to Python's lock than they gain
_BLAS_LIMIT = threading.RLock()  # or of two jobs at once, the last to end could leave it set
_libraries = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For our own algebra. BLAS's threads spin for 0.1 s after a call, on cores that we need."""
    with _BLAS_LIMIT, _libraries().limit(limits=1, user_api="blas"):
        yield


class Workers(Remembering):
    """Threads run NumPy and Numba, and read trees. A model predicts only on the caller's thread."""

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

    def map(
        self, task: Callable[[Item], Answer], items: Collection[Item], values: float = math.inf
    ) -> list[Answer]:
        """A task in NumPy gives `values`, the size of its arrays."""
        is_worthwhile = min(self.threads, len(items)) > 1 and values >= FEWEST_VALUES
        return list(self._pool.map(task, items) if is_worthwhile else map(task, items))

    def begin(self, task: Callable[[Item], Answer], item: Item) -> Callable[[], Answer]:
        """Gives what waits for the answer."""
        if self.threads == 1:
            return cache(partial(task, item))
        return self._pool.submit(task, item).result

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
