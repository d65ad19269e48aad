"""Write the stream to the journal, and acknowledge what is stored."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress

from inspector.contracts.messages import iso_time
from inspector.records.journal import TOPICS, Journal
from inspector.services.service import Service
from inspector.stream.subscriber import Follower, Json

_COMMIT_S, _RETRY_S = 0.2, 1.0
_MOST_A_COMMIT = 1000


class Writer:
    def __init__(self, service: Service) -> None:
        self._service, self._batch = service, list[Json]()
        self._journal: Journal | None = None

    def run(self) -> None:
        service, orders = self._service, self._service.orders
        self._insist(self._open)
        if not (journal := self._journal):
            return
        with (
            closing(journal),
            closing(
                Follower(orders.stream, TOPICS, resume=(orders.run, journal.next_seq))
            ) as follower,
        ):
            service.ready()
            service.line.tell("stored", **journal.next_seq)
            due = time.monotonic()
            while service.going:
                for message in follower.receive(0.02):
                    self._batch += [message] if message["run"] == orders.run else []
                    if len(self._batch) >= _MOST_A_COMMIT:
                        self._insist(self._commit)
                # A slab, or an event, does not wait.
                urgent = orders.product == "slab" or (
                    self._batch and self._batch[-1]["topic"] == "event"
                )
                if self._batch and (urgent or time.monotonic() >= due):
                    self._insist(self._commit)
                    due = time.monotonic() + _COMMIT_S
            self._insist(self._commit)

    def _open(self) -> None:
        config, orders = self._service.config, self._service.orders
        self._journal = self._journal or Journal(
            config.state_dir, config.journal.max_mb, orders.product == "slab"
        )
        self._journal.begin(orders.run, iso_time(time.time_ns()))

    def _commit(self) -> None:
        assert self._journal
        self._journal.prune()
        self._journal.store(self._batch, iso_time(time.time_ns()))
        self._batch = []
        self._service.line.tell("stored", **self._journal.next_seq)
        self._journal.keep_reserve()

    def _insist(self, step: Callable[[], None]) -> None:
        """Try until the disk takes it. Meanwhile the line keeps the messages, as far as it can."""
        while True:
            try:
                step()
            except sqlite3.OperationalError as error:
                self._service.ready()
                self._service.line.alarm(
                    "journal_disk", f"The journal cannot be written ({error}); free some disk space"
                )
                if not self._service.going:
                    return
                with suppress(sqlite3.OperationalError):
                    if self._journal and error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                        self._journal.prune(disk_full=True)
                time.sleep(_RETRY_S)
            else:
                self._service.line.alarm("journal_disk", None)
                return


def serve(service: Service) -> None:
    Writer(service).run()
