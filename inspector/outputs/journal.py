"""Write the stream to the journal, and acknowledge what is stored."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Annotated

from pydantic import Field

from inspector.contracts.commands import Stored
from inspector.contracts.messages import iso_time
from inspector.records import journal
from inspector.records.journal import TOPICS, Journal
from inspector.runtime.service import Output, Service
from inspector.stream.subscriber import Follower, Json
from inspector_drivers.settings import Positive, StrictSettings

_COMMIT_S = 0.2
_RETRY_S = 1.0
_MOST_A_COMMIT = 1000


class JournalSettings(StrictSettings):
    max_mb: Annotated[Positive, Field(ge=1)] = 2000


class _JournalGoneError(Exception):
    pass


class Writer:
    """Writes one journal file, for as long as that is there and sound."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._every = service.orders.delivery == "every"
        self._batch: list[Json] = []
        self._journal: Journal | None = None

    def run(self) -> None:
        service, orders = self._service, self._service.orders
        self._insist(self._open)
        if not (opened := self._journal):
            return
        resume = (orders.run, opened.next_seq)
        with closing(Follower(orders.stream, TOPICS, resume=resume)) as follower:
            service.ready()
            service.tell(Stored(opened.next_seq))
            commit = partial(self._commit, opened)
            due = time.monotonic()
            while service.keep_running():
                for message in follower.receive(0.02):
                    if message["run"] == orders.run:
                        self._batch.append(message)
                    if len(self._batch) >= _MOST_A_COMMIT:
                        self._insist(commit)
                if self._is_urgent() or time.monotonic() >= due:
                    self._insist(commit)
                    due = time.monotonic() + _COMMIT_S
            self._insist(commit)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def _is_urgent(self) -> bool:
        """A part, or an event, does not wait."""
        return bool(self._batch) and (self._every or self._batch[-1]["topic"] == "event")

    def _open(self) -> None:
        config = self._service.config
        max_mb = config.output("journal", JournalSettings).max_mb
        self._journal = self._journal or Journal(config.state_dir, max_mb, self._every)
        self._journal.begin(self._service.orders.run, iso_time(time.time_ns()))

    def _commit(self, opened: Journal) -> None:
        if opened.is_gone:
            raise _JournalGoneError
        if self._batch:
            opened.prune()
            opened.store(self._batch, iso_time(time.time_ns()))
            self._batch = []
            self._service.tell(Stored(opened.next_seq))
            opened.keep_reserve()

    def _insist(self, step: Callable[[], None]) -> None:
        """Try until the disk takes it. Meanwhile the line keeps the messages, as far as it can."""
        while True:
            running = self._service.keep_running()
            try:
                step()
            except (sqlite3.OperationalError, OSError) as error:
                self._report(error)
            else:
                self._service.alarm("journal_disk", False)
                return
            if not running:
                return
            time.sleep(_RETRY_S)

    def _report(self, error: Exception) -> None:
        self._service.ready()
        text = f"The journal cannot be written ({error}); free some disk space"
        self._service.alarm("journal_disk", True, text)
        if self._journal and getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            with suppress(sqlite3.OperationalError):
                self._journal.prune(disk_full=True)


def serve(service: Service) -> None:
    """A new journal takes all of this run that the line still holds, and records the rest."""
    while True:
        try:
            with closing(Writer(service)) as writer:
                writer.run()
                return
        except _JournalGoneError:
            cause = "or its log was moved, deleted or emptied"
        except (sqlite3.DatabaseError, journal.DamagedJournalError) as error:
            kept_as = journal.set_aside(service.config.state_dir)
            cause = f"is damaged ({error.__cause__ or error}), and is kept as {kept_as}"
        service.announce("journal_replaced", f"The journal {cause}; it was begun anew")
        time.sleep(_COMMIT_S)


OUTPUT = Output(
    serve,
    JournalSettings,
    wanted=lambda _config: True,
    prepare=lambda config: journal.check(config.state_dir),
    niceness=5,
)
