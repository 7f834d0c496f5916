"""Clocks, memory and tables."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import psutil


def timed(work, repeats=1):
    """The median seconds of some calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], result


def with_peak_memory(work):
    """The megabytes by which the process grows at most during a call, and its result."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        done.set()
        watcher.join()
    return (max(sizes) - sizes[0]) / 1e6, result


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def header(*names):
    line(*names)
    line(*["---"] * len(names))


def line(*cells):
    texts = [f"{cell:.3g}" if isinstance(cell, float) and cell < 1000 else cell for cell in cells]
    texts = [text if isinstance(text, str) else f"{text:,.0f}" for text in texts]
    print(f"| {' | '.join(texts)} |", flush=True)
