"""Each fault that the product claims to survive, and what must then be seen."""

import os
import resource
import signal
import time
from collections.abc import Callable
from contextlib import closing
from itertools import pairwise
from typing import Any

import zmq

from inspector.drills.bench import Bench, is_alive
from inspector.drills.running import WINDOW_S, Drill, Trial
from inspector.records import history
from inspector.records.journal import milliseconds
from inspector.stream import sockets
from inspector.stream.subscriber import Follower
from inspector_drivers.registers import REASONS, Status
from inspector_simulators.virtual_camera.world import World

_AT_ONCE_S, _TWO_WINDOWS_S = 2.5, 2 * WINDOW_S + 0.3
_IN_CONTROL = Status.VALID | Status.AUTOMATIC


def _holding(bench: Bench, *reasons: str) -> bool:
    outputs = bench.outputs()
    return (
        bool(outputs)
        and not outputs["status"] & Status.VALID
        and REASONS[outputs["gap_reason"]] in reasons
    )


def _holds(switch: str, within_s: float, alarm: str, *reasons: str) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        bench = trial.bench
        trial.disturb(**{switch: True})
        trial.expect("the gap holds and Valid clears", within_s, lambda: _holding(bench, *reasons))
        trial.expect(f"the alarm '{alarm}' stands", 6, lambda: alarm in bench.alarms)
        bench.ask("rig", **{switch: False})
        trial.expect("control resumes", 10, lambda: bench.has(_IN_CONTROL))

    return steps


def _stuck_rolls(trial: Trial) -> None:
    bench, moves = trial.bench, len(_moves(trial.bench))
    bench.ask("rig", hard_wheat=True)
    trial.disturb(stuck_rolls=True)
    try:
        trial.expect("the gap holds and Valid clears", 16, lambda: _holding(bench, "not_following"))
        trial.check("only one step was asked for", len(_moves(bench)) == moves + 1)
    finally:
        bench.ask("rig", hard_wheat=False, stuck_rolls=False)
        bench.ask("act", action="resume", by="the drill")


def _moves(bench: Bench) -> list[object]:
    return [event for event in bench.of("event") if event["kind"] == "gap_move"]


def _stalled_loop(trial: Trial) -> None:
    bench = trial.bench
    trial.fault(lambda: bench.daemon.send_signal(signal.SIGSTOP))
    try:
        trial.expect("Valid clears", _AT_ONCE_S, lambda: _holding(bench, "stalled"))
    finally:
        bench.daemon.send_signal(signal.SIGCONT)
    trial.expect("control resumes", 10, lambda: bench.has(_IN_CONTROL))
    counters = bench.health["counters"]
    lost = counters["missed"] + counters["skipped"]
    trial.check(
        f"{lost} lost frames are counted",
        counters["triggers"] == counters["inspected"] + lost and lost,
    )


def _stalled_subscriber(trial: Trial) -> None:
    bench, endpoint = trial.bench, trial.bench.config.stream.bind
    small: dict[int, int | bytes] = {zmq.RCVHWM: 1, zmq.RCVBUF: 1024, zmq.SUBSCRIBE: b""}
    with (
        sockets.connect(zmq.SUB, endpoint, small),
        closing(Follower(endpoint, ["decision"], False)) as late,
    ):
        seqs: list[Any] = []
        while not seqs:
            seqs += [message["seq"] for message in late.receive(0.1)]
        trial.fault(lambda: late.socket.disconnect(endpoint))
        before, start = len(bench.of("decision")), time.monotonic()
        bench.listen(1.5)
        trial.check(
            "the line keeps its pace",
            len(bench.of("decision")) - before > 20 * (time.monotonic() - start),
        )
        trial.check("the subscriber hears nothing meanwhile", not late.socket.poll(0))
        late.socket.connect(endpoint)

        def level() -> bool:
            seqs.extend(message.get("seq") for message in late.receive(0.05))
            return len(seqs) > 40

        trial.expect("it catches up", 5, level)
        trial.check(
            "it has each decision once, in order", seqs == list(range(seqs[0], seqs[0] + len(seqs)))
        )


def _journal_is_whole(trial: Trial) -> None:
    bench = trial.bench
    run, wanted = bench.health["run"], bench.of("decision")[-1]["seq"]

    def stored() -> list[int]:
        found = history.everything(bench.config.state_dir, history.Query())
        return sorted(each["seq"] for each in found if each["run"] == run)[: wanted + 1]

    trial.expect(
        f"the journal has all {wanted + 1} decisions once",
        8,
        lambda: stored() == list(range(wanted + 1)),
    )


def _full_disk(trial: Trial) -> None:
    bench, helpers = trial.bench, trial.bench.ask("status")["helpers"]

    def limit(size: int) -> None:  # Writes then fail as they do on a full disk.
        for name in ("journal", "recorder"):
            resource.prlimit(helpers[name], resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    trial.fault(lambda: limit(1))
    try:
        trial.expect(
            "both disk alarms stand", 5, lambda: {"journal_disk", "recording_disk"} <= bench.alarms
        )
        trial.check("control goes on", bench.has(_IN_CONTROL))
    finally:
        limit(resource.RLIM_INFINITY)
    trial.expect(
        "the alarms clear", 6, lambda: not {"journal_disk", "recording_disk"} & bench.alarms
    )
    _journal_is_whole(trial)


def _killed(name: str) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        bench, alarm = trial.bench, f"{name}_down"
        pid = bench.ask("status")["helpers"][name]
        trial.fault(lambda: os.kill(pid, signal.SIGKILL))
        trial.expect(f"the alarm '{alarm}' stands", 2, lambda: alarm in bench.alarms)
        trial.expect("it is back", 8, lambda: alarm not in bench.alarms)
        trial.expect("the line is in control", 8, lambda: bench.has(_IN_CONTROL))
        _journal_is_whole(trial)

    return steps


def _killed_daemon(trial: Trial) -> None:
    bench = trial.bench
    children, run = bench.descendants(), bench.health["run"]
    trial.fault(bench.daemon.kill)
    trial.expect(
        f"none of its {len(children)} children is left", 2, lambda: not any(map(is_alive, children))
    )
    bench.daemon.wait()
    bench.start()
    first = next(each for each in bench.of("health") if each["run"] != run)
    trial.check(
        "it starts holding, and not valid",
        first["gap"]["mode"] == "holding" and not first["gap"]["valid"],
    )
    trial.check(
        "the subscriber is told of the restart", any(gap["run"] == run for gap in bench.of("gap"))
    )
    gaps = history.search(bench.config.state_dir, history.Query("gap"), 10)
    trial.check("the journal records the gap", any(gap["run"] == run for gap in gaps))
    trial.expect("control resumes on a new permit", 10, lambda: bench.has(_IN_CONTROL))


def _clock_step(trial: Trial) -> None:
    bench, before = trial.bench, len(trial.bench.messages)
    for step_s in (-3600, 3600):
        bench.listen(0.6)
        trial.disturb(clock_step_s=step_s)
    bench.listen(0.6)
    healths = [each for each in bench.messages[before:] if each["topic"] == "health"]
    decisions = [each for each in bench.messages[before:] if each["topic"] == "decision"]
    steps = [milliseconds(b["time"]) - milliseconds(a["time"]) for a, b in pairwise(decisions)]
    trial.check("the stamps step by an hour, and back", min(steps) < -3.5e6 and max(steps) > 3.5e6)
    trial.check("latency stays true", max(each["latency_ms"] for each in decisions) < 1000)
    trial.check("control goes on", all(each["gap"]["valid"] for each in healths))


def _slow_sorter(trial: Trial) -> None:
    bench = trial.bench
    trial.disturb(plc_off=True)
    trial.expect("results queue", 3, lambda: bench.outputs()["results_queued"] > 5)
    head = bench.outputs()["result_number"]
    trial.expect(
        "the overrun is flagged", 8, lambda: bench.has(Status.OVERRUN) and "overrun" in bench.alarms
    )
    trial.check("the first result stays frozen", bench.outputs()["result_number"] == head)
    bench.ask("rig", plc_off=False)
    trial.expect("the queue drains and the flag clears", 15, lambda: not bench.has(Status.OVERRUN))
    _journal_is_whole(trial)


def _lost_slabs(trial: Trial) -> None:
    bench = trial.bench
    trial.disturb(unplugged=True)
    trial.expect("slabs are 'missed'", 3, lambda: bench.health["counters"]["missed"] > 2)
    bench.ask("rig", unplugged=False)
    trial.expect("grading resumes", 3, lambda: bench.of("decision")[-1]["status"] != "missed")
    frames = [each["frame"] for each in bench.of("decision")]
    trial.check("each trigger has one decision", frames == list(range(len(frames))))


def _camera(switch: str) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        bench = trial.bench
        world = World(bench.config.state_dir.with_name("virtual.cti"))
        trial.fault(lambda: setattr(world, switch, True))
        try:
            trial.expect("health names the camera", 3, lambda: "camera" in bench.alarms)
        finally:
            setattr(world, switch, False)
        inspected = bench.health["counters"]["inspected"]
        trial.expect(
            "frames return unaided",
            5,
            lambda: (
                bench.health["counters"]["inspected"] > inspected and "camera" not in bench.alarms
            ),
        )

    return steps


_HOLD = "The gap holds and Valid clears within"
DRILLS = (
    Drill(
        "pulled_cable",
        "mill",
        f"{_HOLD} 2.5 s.",
        _holds("unplugged", _AT_ONCE_S, "camera", "stale"),
    ),
    Drill(
        "frozen_camera",
        "mill",
        f"{_HOLD} 2.5 s.",
        _holds("frozen", _AT_ONCE_S, "frozen", "bad_image"),
        True,
    ),
    Drill(
        "dead_strobe",
        "mill",
        f"{_HOLD} 2.5 s.",
        _holds("strobe_dead", _AT_ONCE_S, "empty", "no_product", "bad_image"),
        True,
    ),
    Drill(
        "lost_focus",
        "mill",
        f"{_HOLD} 2.5 s.",
        _holds("defocused", _AT_ONCE_S, "blurred", "bad_image"),
    ),
    Drill(
        "dirty_window",
        "mill",
        f"{_HOLD} two windows.",
        _holds("dust", _TWO_WINDOWS_S, "dirty_window", "dirty_window"),
        True,
    ),
    Drill(
        "empty_chute",
        "mill",
        f"{_HOLD} two windows.",
        _holds("empty", _TWO_WINDOWS_S, "empty", "no_product"),
    ),
    Drill(
        "other_product",
        "mill",
        f"{_HOLD} two windows.",
        _holds("bran", _TWO_WINDOWS_S, "unfamiliar", "unfamiliar"),
    ),
    Drill(
        "lost_plc",
        "mill",
        f"{_HOLD} 2.5 s.",
        _holds("plc_off", _AT_ONCE_S, "plc_lost", "plc_lost"),
        True,
    ),
    Drill(
        "stalled_loop",
        "mill",
        "Valid clears within 2.5 s, and the lost frames are counted.",
        _stalled_loop,
    ),
    Drill(
        "stalled_subscriber",
        "mill",
        "The line is not slowed, and the subscriber catches up.",
        _stalled_subscriber,
        True,
    ),
    Drill(
        "full_disk",
        "mill",
        "Alarms rise, inspection goes on, and the journal catches up.",
        _full_disk,
        True,
    ),
    *(
        Drill(
            f"killed_{name}",
            "mill",
            "It is restarted, and the journal has no hole.",
            _killed(name),
            name == "journal",
        )
        for name in ("journal", "recorder", "modbus", "web")
    ),
    Drill("clock_step", "mill", "Only the stamps change.", _clock_step, True),
    Drill(
        "stuck_rolls",
        "mill",
        "The gap holds after one step that the rolls do not follow.",
        _stuck_rolls,
    ),
    Drill(
        "killed_daemon",
        "mill",
        "No child is left; the restart holds, and is recorded.",
        _killed_daemon,
        True,
    ),
    Drill("lost_slabs", "slab", "Each lost slab gets a 'missed' decision.", _lost_slabs),
    Drill(
        "slow_sorter",
        "slab",
        "Results stay frozen until acknowledged, and a loss is flagged.",
        _slow_sorter,
    ),
    *(
        Drill(
            name, "genicam", "Health says why, and the camera returns within 5 s.", _camera(switch)
        )
        for name, switch in (
            ("genicam_unplugged", "unplugged"),
            ("producer_hangs", "hangs"),
            ("producer_crashes", "crashes"),
        )
    ),
)
