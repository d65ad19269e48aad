"""The same work on frames, on a Dask cluster. Its workers must see the files at the same paths."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from inspector.errors import UsageError
from inspector.parallel import Item, Result

_BATCH = 16
_BATCHES_A_THREAD = 3
_CONNECT_S = 10


def _work_on(work: Callable[[Any], Any], batch: bytes) -> list[Any]:
    return [work(item) for item in pickle.loads(batch)]


def on_cluster(
    address: str, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map in order. Whatever a dead worker held is done again, since no batch lives only there."""
    try:
        import distributed
    except ImportError as error:
        raise UsageError(
            "--scheduler needs the extra: install inline-inspector with [dask]"
        ) from error
    try:
        client: Any = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}") from error
    with client:
        try:
            client.wait_for_workers(1, _CONNECT_S)
        except TimeoutError as error:
            raise UsageError(f"the Dask scheduler at {address} has no workers") from error
        # A task, not scattered data: the scheduler can make it again.
        shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        ahead = _BATCHES_A_THREAD * max(sum(client.nthreads().values()), 1)
        items = iter(items)
        pending: deque[Any] = deque()
        while batch := list(islice(items, _BATCH)):
            pending.append(client.submit(_work_on, shared, pickle.dumps(batch), pure=False))
            if len(pending) > ahead:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
