"""Spread independent work over the machine's cores, in order and in bounded memory."""

import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

from inspector_drivers.processes import die_with_parent

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_S = 0.03  # Long enough to hide the cost of passing a batch to a worker.
_LARGE_IMAGE = 2_000_000
_work: Callable[[Any], Any]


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


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()


def _work_on(batch: list[Any]) -> list[Any]:
    return [_work(item) for item in batch]


def in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], batch: int = 1
) -> Iterator[Result]:
    """Map over forked workers, which inherit `work` and whatever it has loaded or compiled."""
    cores = _cores()
    items = iter(items)
    batches = iter(lambda: list(islice(items, batch)), [])
    first = list(islice(batches, cores))
    if len(first) < 2:
        yield from map(work, chain(*first, items))
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(len(first), context, _start_worker, (work,))
    pending: deque[Future[list[Result]]] = deque()
    try:
        for each in chain(first, batches):
            pending.append(pool.submit(_work_on, each))
            if len(pending) > 3 * cores:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def over_frames(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map over frames. The first loads the kernels here, once; the second sizes the batch."""
    items, seconds = iter(items), _BATCH_S
    for item in islice(items, 2):
        start = time.perf_counter()
        result = work(item)
        seconds = time.perf_counter() - start
        yield result
    yield from in_processes(work, items, min(1 + int(_BATCH_S / seconds), 32))
