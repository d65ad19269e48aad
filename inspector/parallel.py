"""Spread independent work over the machine's cores, in order and in bounded memory."""

import math
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

import cv2
from streamable import stream

from inspector_drivers.processes import die_with_parent

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_S = 0.03  # Long enough to hide the cost of passing a batch to a worker.
_LARGEST_BATCH = 32
_LARGE_IMAGE = 2_000_000

_work: Callable[[Any], Any]
"""Set only in a worker. A closure cannot be pickled with each task, so it arrives by the fork."""


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], pixels: int
) -> list[Result]:
    """Map in threads, for work on a large image that releases the GIL."""
    if pixels < _LARGE_IMAGE or _cores() == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(_cores(), len(items))) as pool:
        return list(pool.map(work, items))


def _start_worker(work: Callable[[Any], Any], parent: int) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A broken pool ends its workers so; the handler that they inherit would print a traceback.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    die_with_parent(parent)


def _work_on(batch: list[Any]) -> list[Any]:
    try:
        return [_work(item) for item in batch]
    except Exception as error:
        error.add_note(traceback.format_exc())  # The traceback itself does not survive pickling.
        raise


@contextmanager
def _without_opencv_threads() -> Iterator[None]:
    """A lock that one of them holds at a fork stays locked in the worker, for good."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], batch: int = 1
) -> Iterator[Result]:
    """Map over forked workers, which inherit `work` and whatever it has loaded or compiled."""
    items = iter(items)
    first = list(islice(items, _cores() * batch))
    workers = math.ceil(len(first) / batch)
    items = chain(first, items)
    if workers < 2:
        yield from map(work, items)
        return
    fork = multiprocessing.get_context("fork")
    with (
        _without_opencv_threads(),
        ProcessPoolExecutor(workers, fork, _start_worker, (work, os.getpid())) as pool,
    ):
        # Unlike the pool's own map, this takes only about one batch ahead for each worker.
        yield from stream(items).group(batch).map(_work_on, concurrency=pool).flatten()


def over_frames(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map over frames. The first loads the kernels here, once; the second sizes the batch."""
    items = iter(items)
    seconds = _BATCH_S
    for item in islice(items, 2):
        start = time.perf_counter()
        result = work(item)
        seconds = time.perf_counter() - start
        yield result
    yield from in_processes(work, items, min(1 + int(_BATCH_S / seconds), _LARGEST_BATCH))
