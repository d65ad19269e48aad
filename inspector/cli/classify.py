"""`inspector classify`."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from inspector.cli import console, wording
from inspector.contracts.messages import Decision
from inspector.grading.explanation import explain
from inspector.grading.grader import Grader
from inspector.imaging import pictures
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import SystemClock
from inspector_drivers.stored_frames import StoredFrame, list_frames

_MOST_IN_REPORT = 200


def _classify(
    grader: Grader, explained: bool, pictured: bool, item: tuple[int, StoredFrame]
) -> tuple[Decision, str | None, dict[str, Any], bytes]:
    frame, start = item[1].read(item[0]), time.perf_counter()
    judgement = grader.judge(frame)
    decision = judgement.decision(frame, grader.model.id, time.perf_counter() - start)
    why = {"explanation": explain(grader.model, judgement)} if explained else {}
    picture = b""
    if pictured and item[0] < _MOST_IN_REPORT and frame.pixels is not None and judgement.evidence:
        picture = pictures.thumbnail(
            frame.pixels, frame.white_level or grader.product.settings.white_level
        )
    return decision, judgement.bad_input, why, picture


def _print_explanation(explanation: dict[str, Any]) -> None:
    for name, grade in explanation.items():
        votes = sorted(grade["votes"].items(), key=lambda each: -max(each[1].values()))
        rows = ([f"  {feature}", *(f"{p:.0%}" for p in vote.values())] for feature, vote in votes)
        console.print_table([f"  Votes on {name}", *votes[0][1]], rows)
        nearest = ", ".join(f"{each['name']} ({each['class']})" for each in grade["nearest"])
        console.out.print(console.plain(f"  Nearest training images: {nearest}"))


def classify(
    grader: Grader,
    paths: Sequence[Path],
    explained: bool,
    report: Path | None,
    runner: console.ConsoleRunner,
    as_json: bool,
) -> None:
    stamper, statuses, pictured = Stamper("classify", True, SystemClock()), Counter[str](), []
    work = partial(_classify, grader, explained or bool(report), bool(report))
    for decision, problem, why, picture in runner.map(
        work, enumerate(list_frames(runner.reachable(paths))), "Grading"
    ):
        if problem:
            runner.failed(decision.source, problem)
        if decision.reason and decision.reason.code == "unreadable":
            continue
        record = stamper.stamp(decision).model_dump()
        statuses[decision.status] += 1
        if picture:
            pictured.append(record | why | {"picture": picture})
        if as_json:
            console.print_json(record | why)
        else:
            console.out.print(wording.graded(decision.source, record))
            _print_explanation(why["explanation"] if explained else {})
    if not as_json and statuses.total() > 1:
        console.out.print(
            ", ".join(f"{n} {status}" for status, n in statuses.most_common()), style="bold"
        )
    if report:
        from inspector.reports.html import render

        thumbnails = {g.name: [each.thumbnail for each in g.examples] for g in grader.model.grades}
        title = f"Decisions of model {grader.model.id}"
        report.write_text(
            render("explanation.html", title=title, frames=pictured, thumbnails=thumbnails), "utf-8"
        )
    runner.finish()
