"""Faults of what every line has: its camera, processes, disk, stream and clock.

All but the camera's are drilled on a mill, whose control shows that the line goes on.
"""

import os
import resource
import signal
import time
from collections.abc import Callable
from contextlib import closing
from itertools import pairwise
from typing import Any

import zmq

from inspector.drills.running_line import is_alive
from inspector.drills.trials import IN_CONTROL, Trial
from inspector.records import history, journal
from inspector.records.journal import milliseconds
from inspector.stream import sockets
from inspector.stream.subscriber import Follower
from inspector_simulators.virtual_camera.world import World


def stalled_subscriber(trial: Trial) -> None:
    line = trial.line
    endpoint = line.config.stream.bind
    small: dict[int, int | bytes] = {zmq.RCVHWM: 1, zmq.RCVBUF: 1024, zmq.SUBSCRIBE: b""}
    with (
        sockets.connect(zmq.SUB, endpoint, small),
        closing(Follower(endpoint, ["decision"], False)) as late,
    ):
        seqs: list[Any] = []
        while not seqs:
            seqs += [message["seq"] for message in late.receive(0.1)]
        trial.fault(lambda: late.socket.disconnect(endpoint))
        before = len(line.of("decision"))
        start = time.monotonic()
        line.listen(1.5)
        trial.check(
            "the line keeps its pace",
            len(line.of("decision")) - before > 20 * (time.monotonic() - start),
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


def journal_is_whole(trial: Trial) -> None:
    line = trial.line
    run = line.health["run"]
    wanted = line.of("decision")[-1]["seq"]

    def stored() -> list[int]:
        found = history.everything(line.config.state_dir, history.Query())
        return sorted(each["seq"] for each in found if each["run"] == run)[: wanted + 1]

    trial.expect(
        f"the journal has all {wanted + 1} decisions once",
        8,
        lambda: stored() == list(range(wanted + 1)),
    )


def full_disk(trial: Trial) -> None:
    line = trial.line
    writers = [line.pid_of(name) for name in ("journal", "recorder")]

    def limit(size: int) -> None:  # Writes then fail as they do on a full disk.
        for pid in writers:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    trial.fault(lambda: limit(1))
    try:
        trial.expect(
            "both disk alarms stand", 5, lambda: {"journal_disk", "recording_disk"} <= line.alarms
        )
        trial.check("control goes on", line.has(IN_CONTROL))
    finally:
        limit(resource.RLIM_INFINITY)
    trial.expect(
        "the alarms clear", 6, lambda: not {"journal_disk", "recording_disk"} & line.alarms
    )
    journal_is_whole(trial)


def restarted(name: str, cause: signal.Signals, within_s: float) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        line = trial.line
        alarm = f"{name}_down"
        pid = line.pid_of(name)
        trial.fault(lambda: os.kill(pid, cause))
        trial.expect(f"the alarm '{alarm}' stands", within_s, lambda: alarm in line.alarms)
        trial.expect("it is back", 15, lambda: alarm not in line.alarms)
        trial.check("the old process is gone", not is_alive(pid))
        trial.expect("the line is in control", 8, lambda: line.has(IN_CONTROL))
        journal_is_whole(trial)

    return steps


def deleted_journal(trial: Trial) -> None:
    line = trial.line
    trial.fault((line.config.state_dir / journal.FILE).unlink)
    trial.expect(
        "the alarm 'journal_replaced' stands", 3, lambda: "journal_replaced" in line.alarms
    )
    trial.expect("a new journal is there", 3, (line.config.state_dir / journal.FILE).exists)
    journal_is_whole(trial)
    line.act("acknowledge", "journal_replaced")


def clock_step(trial: Trial) -> None:
    line = trial.line
    before = len(line.messages)
    for step_s in (-3600, 0):
        line.listen(0.6)
        trial.disturb("clock_step_s", step_s)
    line.listen(0.6)
    healths = [each for each in line.messages[before:] if each["topic"] == "health"]
    decisions = [each for each in line.messages[before:] if each["topic"] == "decision"]
    steps = [milliseconds(b["time"]) - milliseconds(a["time"]) for a, b in pairwise(decisions)]
    trial.check("the stamps step by an hour, and back", min(steps) < -3.5e6 and max(steps) > 3.5e6)
    trial.check("latency stays true", max(each["latency_ms"] for each in decisions) < 1000)
    trial.check("control goes on", all(each["gap"]["valid"] for each in healths))


def camera(switch: str) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        line = trial.line
        world = World(line.config.state_dir.with_name("virtual.cti"))
        trial.fault(lambda: setattr(world, switch, True))
        try:
            trial.expect("health names the camera", 3, lambda: "camera" in line.alarms)
        finally:
            setattr(world, switch, False)
        inspected = line.health["counters"]["inspected"]
        trial.expect(
            "frames return unaided",
            5,
            lambda: (
                line.health["counters"]["inspected"] > inspected and "camera" not in line.alarms
            ),
        )

    return steps
