"""`inspector replay`."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from inspector.calibration import Calibration
from inspector.cli import console
from inspector.cli.watch import Printer
from inspector.contracts.messages import Message, as_dict
from inspector.errors import UsageError
from inspector.grading.grader import Grader, Judgement, load
from inspector.line import replay as offline
from inspector.line.config import DEFAULT_WINDOW
from inspector.line.core import Line, Setup
from inspector.products.granular.sizes import Sizing
from inspector.stream.publisher import Publisher
from inspector_drivers import recording
from inspector_drivers.stored_frames import Recorded, list_frames

_JOIN_S, _HISTORY = 0.5, 20_000


def _outcome(judgement: Judgement) -> dict[str, str]:
    return {name: grade.class_ or grade.status for name, grade in judgement.grades.items()}


class Changes:
    """Lists and counts the frames on which a candidate model decides otherwise."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._frames, self._counts = as_json, 0, Counter[tuple[str, str]]()

    def add(self, looked: offline.Looked) -> None:
        assert looked.candidate
        frame, self._frames = looked.observation.frame, self._frames + 1
        before, after = _outcome(looked.observation.judgement), _outcome(looked.candidate)
        if list(before.values()) == list(after.values()):
            return
        texts = (", ".join(before.values()), ", ".join(after.values()))
        self._counts[texts] += 1
        if self._as_json:
            console.print_json(
                {
                    "topic": "change",
                    "frame": frame.number,
                    "source": frame.source,
                    "from": before,
                    "to": after,
                }
            )
        else:
            console.out.print(
                console.plain(f"{frame.number} {frame.source}  {texts[0]} → {texts[1]}")
            )

    def summarise(self) -> None:
        rows = [(*texts, count) for texts, count in self._counts.most_common()]
        if self._as_json:
            kinds = [dict(zip(("from", "to", "frames"), row, strict=True)) for row in rows]
            console.print_json(
                {
                    "topic": "changes",
                    "frames": self._frames,
                    "changed": self._counts.total(),
                    "kinds": kinds,
                }
            )
            return
        console.out.print(
            f"The candidate changes {self._counts.total()} of {self._frames} decisions.",
            style="bold",
        )
        if rows:
            console.print_table(("From", "To", "Frames"), rows)


def _load(model: Path, calibration: Path | None, about: dict[str, Any]) -> Grader:
    """Load a model as the recording's line would have."""
    recorded = {
        name: value for name, value in about.get("settings", {}).items() if name == "flat_field"
    }
    if calibration or not recorded.get("flat_field"):
        return load(model, calibration)
    return load(
        model,
        Calibration(
            **recorded, um_per_px=about["settings"]["um_per_px"], belt=about["settings"]["belt"]
        ),
    )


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
    stored_frames = offline.in_range(list_frames(runner.reachable(paths)), *span)
    if (first := next(stored_frames, None)) is None:
        raise UsageError("there are no frames in that span")
    about = recording.read_about(first.path) if isinstance(first, Recorded) else {}
    grader, candidate = (
        _load(model, calibration, about),
        against and _load(against, calibration, about),
    )
    if candidate and candidate.product.name != grader.product.name:
        raise UsageError(f"{against} is a model for {candidate.product.name}")
    sizing = (
        Sizing(**about["sizing"])
        if "sizing" in about
        else Sizing(grader.model.settings["um_per_px"])
    )
    setup = Setup(
        window or about.get("window", DEFAULT_WINDOW), sizing, own_windows=window is not None
    )
    show, changes = Printer(as_json, live=False), Changes(as_json)
    with ExitStack() as stack:
        publisher = (
            stack.enter_context(closing(Publisher(publish, None, _HISTORY))) if publish else None
        )
        start = time.monotonic() + _JOIN_S * bool(publisher)

        def send(message: Message) -> None:
            if publisher:
                publisher.send(message)
            if as_json or not candidate:
                show(as_dict(message))

        def wait(line: Line, seconds: float) -> None:
            due = start + (seconds / speed if speed else 0)
            while True:
                if publisher:
                    line.endpoints["catch_up"] = publisher.catch_up
                    if publisher.serve():
                        line.report_health()
                if (left := due - time.monotonic()) <= 0:
                    return
                time.sleep(min(left, 0.01))

        for looked in offline.replay(
            grader, candidate or None, setup, chain([first], stored_frames), runner, send, wait
        ):
            if candidate:
                changes.add(looked)
    if candidate:
        changes.summarise()
    runner.finish()
