"""Each fault that the product claims to survive, and what must then be seen."""

import os
import resource
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import pairwise
from typing import Any

import zmq

from inspector.contracts import codes
from inspector.contracts.registers import Status
from inspector.drills.running_line import RunningLine, is_alive
from inspector.drills.trials import WINDOW_S, Drill, Trial
from inspector.errors import UsageError
from inspector.records import history, journal
from inspector.records.journal import milliseconds
from inspector.stream import sockets
from inspector.stream.holes import HOLE
from inspector.stream.subscriber import Follower
from inspector_simulators.virtual_camera.world import World

_AT_ONCE_S = 2.5
_TWO_WINDOWS_S = 2 * WINDOW_S + 0.3
_IN_CONTROL = Status.VALID | Status.AUTOMATIC


def _holding(line: RunningLine, *reasons: str) -> bool:
    outputs = line.outputs()
    return (
        bool(outputs)
        and not outputs["status"] & Status.VALID
        and outputs["gap_reason"] in [codes.of(reason).number for reason in reasons]
    )


def _holds(switch: str, within_s: float, alarm: str, *reasons: str) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        line = trial.line
        trial.disturb(switch)
        trial.expect("the gap holds and Valid clears", within_s, lambda: _holding(line, *reasons))
        trial.expect(f"the alarm '{alarm}' stands", 6, lambda: alarm in line.alarms)
        line.world[switch] = False
        trial.expect("control resumes", 10, lambda: line.has(_IN_CONTROL))

    return steps


def _stuck_rolls(trial: Trial) -> None:
    line = trial.line
    line.listen(5)  # Any move under way comes to its end.
    moves = len(line.events("gap_move"))
    line.world["hard_wheat"] = True
    trial.disturb("stuck_rolls")
    try:
        trial.expect("the gap holds and Valid clears", 25, lambda: _holding(line, "not_following"))
        trial.check("only one step was asked for", len(line.events("gap_move")) == moves + 1)
    finally:
        line.world["hard_wheat"] = line.world["stuck_rolls"] = False
        line.listen(2)
        line.act("resume")


def _is_refused(line: RunningLine, action: str) -> bool:
    with suppress(UsageError):
        line.act(action)
        return False
    return True


def _stalled_loop(trial: Trial) -> None:
    line = trial.line
    actions = len(line.events("action"))
    trial.fault(lambda: line.daemon.send_signal(signal.SIGSTOP))
    try:
        trial.expect("Valid clears", _AT_ONCE_S, lambda: _holding(line, "stalled"))
        trial.check("a hold is answered with 'not done'", _is_refused(line, "hold"))
    finally:
        line.daemon.send_signal(signal.SIGCONT)
    trial.expect("control resumes", 10, lambda: line.has(_IN_CONTROL))
    trial.check("and it is not done later", len(line.events("action")) == actions)
    counters = line.health["counters"]
    lost = counters["missed"] + counters["skipped"]
    trial.check(
        f"{lost} lost frames are counted",
        counters["triggers"] == counters["inspected"] + lost and lost,
    )


def _stalled_subscriber(trial: Trial) -> None:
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


def _journal_is_whole(trial: Trial) -> None:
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


def _full_disk(trial: Trial) -> None:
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
        trial.check("control goes on", line.has(_IN_CONTROL))
    finally:
        limit(resource.RLIM_INFINITY)
    trial.expect(
        "the alarms clear", 6, lambda: not {"journal_disk", "recording_disk"} & line.alarms
    )
    _journal_is_whole(trial)


def _restarted(name: str, cause: signal.Signals, within_s: float) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        line = trial.line
        alarm = f"{name}_down"
        pid = line.pid_of(name)
        trial.fault(lambda: os.kill(pid, cause))
        trial.expect(f"the alarm '{alarm}' stands", within_s, lambda: alarm in line.alarms)
        trial.expect("it is back", 15, lambda: alarm not in line.alarms)
        trial.check("the old process is gone", not is_alive(pid))
        trial.expect("the line is in control", 8, lambda: line.has(_IN_CONTROL))
        _journal_is_whole(trial)

    return steps


def _deleted_journal(trial: Trial) -> None:
    line = trial.line
    trial.fault((line.config.state_dir / journal.FILE).unlink)
    trial.expect(
        "the alarm 'journal_replaced' stands", 3, lambda: "journal_replaced" in line.alarms
    )
    trial.expect("a new journal is there", 3, (line.config.state_dir / journal.FILE).exists)
    _journal_is_whole(trial)
    line.act("acknowledge", "journal_replaced")


def _hold_on_full_disk(trial: Trial) -> None:
    line = trial.line
    full = (1, resource.RLIM_INFINITY)
    trial.fault(lambda: resource.prlimit(line.daemon.pid, resource.RLIMIT_FSIZE, full))
    line.act("hold")
    try:
        trial.expect(
            "the alarm 'state_not_saved' stands", 3, lambda: "state_not_saved" in line.alarms
        )
        line.daemon.kill()
        line.daemon.wait()
        line.start()
        trial.expect("the gap is still held", 5, lambda: _holding(line, "operator"))
    finally:
        line.act("resume")


def _killed_daemon(trial: Trial) -> None:
    line = trial.line
    children = line.descendants()
    run = line.health["run"]
    trial.fault(line.daemon.kill)
    trial.expect(
        f"none of its {len(children)} children is left", 2, lambda: not any(map(is_alive, children))
    )
    line.daemon.wait()
    line.start()
    first = next(each for each in line.of("health") if each["run"] != run)
    trial.check(
        "it starts holding, and not valid",
        first["gap"]["mode"] == "holding" and not first["gap"]["valid"],
    )
    trial.check(
        "the subscriber is told of the restart", any(hole["run"] == run for hole in line.of(HOLE))
    )
    holes = history.search(line.config.state_dir, history.Query(HOLE), 10)
    trial.check("the journal records the gap", any(hole["run"] == run for hole in holes))
    trial.expect("control resumes on a new permit", 10, lambda: line.has(_IN_CONTROL))


def _clock_step(trial: Trial) -> None:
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


def _slow_sorter(trial: Trial) -> None:
    line = trial.line
    trial.disturb("plc_off")
    trial.expect("results queue", 4, lambda: line.outputs()["results_queued"] > 5)
    head = line.outputs()["result_number"]
    trial.expect(
        "the overrun is flagged", 10, lambda: line.has(Status.OVERRUN) and "overrun" in line.alarms
    )
    trial.check("the first result stays frozen", line.outputs()["result_number"] == head)
    line.world["plc_off"] = False
    trial.expect("the queue drains and the flag clears", 15, lambda: not line.has(Status.OVERRUN))
    _journal_is_whole(trial)


def _frozen_slabs(trial: Trial) -> None:
    line = trial.line
    trial.disturb("frozen")
    trial.expect("the alarm 'frozen' stands", 3, lambda: "frozen" in line.alarms)
    recent = [each for each in line.of("decision") if each["colour"]][-5:]
    trial.check(
        "no picture is graded twice", len({str(d["grades"]) for d in recent}) == len(recent)
    )
    trial.check("the repeats are bad images", line.of("decision")[-1]["status"] == "bad_image")


def _restarted_sorter(trial: Trial) -> None:
    line = trial.line
    trial.expect("slabs have their ids", 5, lambda: int(line.of("decision")[-1]["part"] or 0) > 999)
    line.world["plc_off"] = True
    trial.expect("results queue", 3, lambda: line.outputs()["results_queued"] > 0)
    first = line.outputs()
    line.listen(0.2)
    trial.fault(line.daemon.kill)
    trial.expect("the daemon is gone", 2, lambda: line.daemon.poll() is not None)
    with_plc = line.line_file.read_text()
    line.line_file.write_text(with_plc.replace("plc = true", "plc = false"))
    try:
        line.start()
        trial.expect("results wait", 3, lambda: line.has(Status.RESULT_WAITING))
        again = line.outputs()
        names = ("result_number", "result_part_id", "result_status", "class_1")
        trial.check("the first is the same", all(again[name] == first[name] for name in names))
    finally:
        line.line_file.write_text(with_plc)
        line.daemon.terminate()
        line.daemon.wait()


def _lost_slabs(trial: Trial) -> None:
    line = trial.line
    trial.disturb("unplugged")
    trial.expect("slabs are 'missed'", 3, lambda: line.health["counters"]["missed"] > 2)
    line.world["unplugged"] = False
    trial.expect("grading resumes", 3, lambda: line.of("decision")[-1]["status"] != "missed")
    frames = [each["frame"] for each in line.of("decision") if each["run"] == line.health["run"]]
    trial.check("each trigger has one decision", frames == list(range(len(frames))))


def _camera(switch: str) -> Callable[[Trial], None]:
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
            _restarted(name, signal.SIGKILL, 2),
            name == "journal",
        )
        for name in ("journal", "recorder", "modbus", "web", "inspection")
    ),
    *(
        Drill(
            f"hung_{name}",
            "mill",
            "An alarm rises within 10 s, it is restarted, and the journal has no hole.",
            _restarted(name, signal.SIGSTOP, 10),
            name == "modbus",
        )
        for name in ("journal", "recorder", "modbus", "web", "rehearsal", "inspection")
    ),
    Drill("deleted_journal", "mill", "A new one gets the whole run.", _deleted_journal, True),
    Drill("hold_on_full_disk", "mill", "The hold outlasts a restart.", _hold_on_full_disk, True),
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
    Drill("frozen_slabs", "slab", "The second such picture is a 'bad_image'.", _frozen_slabs),
    Drill("restarted_sorter", "slab", "Queued results come back, in order.", _restarted_sorter),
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
