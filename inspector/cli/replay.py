"""`inspector replay`."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from inspector.calibration import Calibration, Sizing
from inspector.cli import console
from inspector.cli.watch import Printer
from inspector.contracts.messages import Message, as_dict
from inspector.errors import UsageError
from inspector.grading.grader import Grader, Judgement, load
from inspector.line.config import DEFAULT_WINDOW, LineSettings, ModelChoices
from inspector.line.events import HealthWanted, LoadedModel
from inspector.runtime.replay import Replay, ReplayedFrame, in_range
from inspector.stream.publisher import Publisher
from inspector_drivers import recording
from inspector_drivers.stored_frames import Recorded, list_frames

_JOIN_S = 0.5
_HISTORY = 20_000


def _classes_or_statuses(judgement: Judgement) -> dict[str, str]:
    return {name: grade.class_ or grade.status for name, grade in judgement.grades.items()}


class Changes:
    """Lists and counts the frames on which a candidate model decides otherwise."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._frames = 0
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, replayed: ReplayedFrame) -> None:
        assert replayed.candidate
        self._frames += 1
        frame = replayed.inspected.frame
        before = _classes_or_statuses(replayed.inspected.judgement)
        after = _classes_or_statuses(replayed.candidate)
        if list(before.values()) == list(after.values()):
            return
        old = ", ".join(before.values())
        new = ", ".join(after.values())
        self._counts[old, new] += 1
        if self._as_json:
            change = {"topic": "change", "frame": frame.number, "source": frame.source}
            console.print_json(change | {"from": before, "to": after})
        else:
            console.out.print(console.plain(f"{frame.number} {frame.source}  {old} → {new}"))

    def summarise(self) -> None:
        changed = self._counts.total()
        rows = [(old, new, count) for (old, new), count in self._counts.most_common()]
        if self._as_json:
            kinds = [{"from": old, "to": new, "frames": count} for old, new, count in rows]
            console.print_json(
                {"topic": "changes", "frames": self._frames, "changed": changed, "kinds": kinds}
            )
            return
        headline = f"The candidate changes {changed} of {self._frames} decisions."
        console.out.print(headline, style="bold")
        if rows:
            console.print_table(("From", "To", "Frames"), rows)


def _load(model: Path, calibration: Path | None, about: dict[str, Any]) -> Grader:
    """Load a model as the recording's line would have."""
    settings = about.get("settings", {})
    if calibration or not settings.get("flat_field"):
        grader = load(model, calibration)
    else:
        recorded = {name: settings[name] for name in ("flat_field", "um_per_px", "belt")}
        grader = load(model, Calibration(**recorded))
    if "sizing" in about:
        grader.sizing = Sizing(**about["sizing"])
    return grader


def replay(
    paths: Sequence[Path],
    model: Path,
    against: Path | None,
    calibration: Path | None,
    window: int | None,
    speed: float | None,
    span: tuple[float | None, float | None],
    publish: str | None,
    runner: console.ConsoleRunner,
    as_json: bool,
) -> None:
    stored_frames = in_range(list_frames(runner.reachable(paths)), *span)
    if (first := next(stored_frames, None)) is None:
        raise UsageError("there are no frames in that span")
    about = recording.read_about(first.path) if isinstance(first, Recorded) else {}
    grader = _load(model, calibration, about)
    candidate = _load(against, calibration, about) if against else None
    if candidate and candidate.product.name != grader.product.name:
        raise UsageError(f"{against} is a model for {candidate.product.name}")
    settings = LineSettings(
        name="replay",
        window=window or about.get("window", DEFAULT_WINDOW),
        keeps_recorded_windows=window is None,
    )
    loaded = LoadedModel(grader, model, ModelChoices(model=model), scale_is_given=False)
    show = Printer(as_json, live=False)
    changes = Changes(as_json)
    with ExitStack() as stack:
        publisher = None
        endpoints = {}
        start = time.monotonic()
        if publish:
            publisher = stack.enter_context(closing(Publisher(publish, None, _HISTORY)))
            endpoints["catch_up"] = publisher.catch_up
            start += _JOIN_S

        def send(message: Message) -> None:
            if publisher:
                publisher.send(message)
            if as_json or not candidate:
                show(as_dict(message))

        def wait(seconds: float) -> None:
            due = start + (seconds / speed if speed else 0)
            while True:
                if publisher and publisher.serve():
                    line.handle(HealthWanted())
                if (left := due - time.monotonic()) <= 0:
                    return
                time.sleep(min(left, 0.01))

        line = Replay(settings, loaded, send, endpoints)
        for replayed in line.run(chain([first], stored_frames), candidate, runner, wait):
            if candidate:
                changes.add(replayed)
    if candidate:
        changes.summarise()
    runner.finish()
