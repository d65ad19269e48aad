"""`inspector classify`."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from inspector.cli import console, overlays, wording
from inspector.contracts.messages import Decision
from inspector.errors import ImageError
from inspector.grading.explanation import explain
from inspector.grading.grader import Grader
from inspector.imaging import pictures
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import StoredFrame, list_frames

_MOST_IN_REPORT = 200


class _ClassifiedFrame(NamedTuple):
    decision: Decision
    problem: str | None
    explanation: dict[str, Any] | None
    thumbnail: bytes
    overlay_png: bytes


def _classify(
    grader: Grader, explained: bool, pictured: bool, overlaid: bool, item: tuple[int, StoredFrame]
) -> _ClassifiedFrame:
    index, stored = item
    frame = stored.read(index)
    start = time.perf_counter()
    judgement = grader.judge(frame)
    decision = judgement.decision(frame, grader.model.id, time.perf_counter() - start)
    explanation = explain(grader.model, judgement) if explained else None
    thumbnail = b""
    if pictured and index < _MOST_IN_REPORT and frame.pixels is not None and judgement.evidence:
        white_level = frame.white_level or grader.product.settings.white_level
        thumbnail = pictures.thumbnail(frame.pixels, white_level)
    overlay_png = _overlay(grader, frame, decision) if overlaid and not judgement.bad_input else b""
    return _ClassifiedFrame(decision, judgement.bad_input, explanation, thumbnail, overlay_png)


def _overlay(grader: Grader, frame: Frame, decision: Decision) -> bytes:
    if frame.pixels is None:
        return b""
    product = grader.product
    try:
        found = product.find(frame.pixels, None, frame.white_level or product.settings.white_level)
    except ImageError:  # The decision says why.
        found = None
    return overlays.drawn(product, frame, found, decision)


def _print_explanation(explanation: dict[str, Any]) -> None:
    for name, grade in explanation.items():
        votes = sorted(grade["votes"].items(), key=lambda each: -max(each[1].values()))
        rows = ([f"  {feature}", *(f"{p:.0%}" for p in vote.values())] for feature, vote in votes)
        console.print_table([f"  Votes on {name}", *votes[0][1]], rows)
        nearest = ", ".join(f"{each['name']} ({each['class']})" for each in grade["nearest"])
        console.out.print(console.plain(f"  Nearest training images: {nearest}"))


def _write_report(path: Path, grader: Grader, frames: Sequence[dict[str, Any]]) -> None:
    from inspector.reports.html import render

    model = grader.model
    thumbnails = {grade.name: [each.thumbnail for each in grade.examples] for grade in model.grades}
    title = f"Decisions of model {model.id}"
    page = render("explanation.html", title=title, frames=frames, thumbnails=thumbnails)
    path.write_text(page, "utf-8")


def classify(
    grader: Grader,
    paths: Sequence[Path],
    explained: bool,
    report: Path | None,
    overlay: Path | None,
    runner: console.ConsoleRunner,
    as_json: bool,
) -> None:
    stamper = Stamper("classify", True, SystemClock())
    statuses = Counter[str]()
    reported = []
    work = partial(_classify, grader, explained or bool(report), bool(report), bool(overlay))
    folder = overlays.OverlayFolder(overlay) if overlay else None
    stored_frames = enumerate(list_frames(runner.reachable(paths)))
    for frame in runner.map(work, stored_frames, "Grading"):
        decision, problem, explanation, thumbnail, overlay_png = frame
        if folder and overlay_png:
            folder.save(decision.source, overlay_png)
        if problem:
            runner.failed(decision.source, problem)
        if decision.reason and decision.reason.code == "unreadable":
            continue
        record = stamper.stamp(decision).model_dump()
        statuses[decision.status] += 1
        if explanation is not None:
            record["explanation"] = explanation
        if thumbnail:
            reported.append(record | {"picture": thumbnail})
        if as_json:
            console.print_json(record)
        else:
            console.out.print(wording.graded(decision.source, record))
            if explained and explanation:
                _print_explanation(explanation)
    if not as_json and statuses.total() > 1:
        totals = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
        console.out.print(totals, style="bold")
    if report:
        _write_report(report, grader, reported)
    runner.finish()
