"""Faults that must hold a mill's gap, and what must then be seen."""

import resource
import signal
from collections.abc import Callable
from contextlib import suppress

from inspector.contracts import codes
from inspector.contracts.registers import Status
from inspector.drills.running_line import RunningLine, is_alive
from inspector.drills.trials import IN_CONTROL, WINDOW_S, Trial
from inspector.errors import UsageError
from inspector.records import history
from inspector.stream.holes import HOLE

AT_ONCE_S = 2.5
TWO_WINDOWS_S = 2 * WINDOW_S + 0.3


def _holding(line: RunningLine, *reasons: str) -> bool:
    outputs = line.outputs()
    return (
        bool(outputs)
        and not outputs["status"] & Status.VALID
        and outputs["gap_reason"] in [codes.of(reason).number for reason in reasons]
    )


def holds(switch: str, within_s: float, alarm: str, *reasons: str) -> Callable[[Trial], None]:
    def steps(trial: Trial) -> None:
        line = trial.line
        trial.disturb(switch)
        trial.expect("the gap holds and Valid clears", within_s, lambda: _holding(line, *reasons))
        trial.expect(f"the alarm '{alarm}' stands", 6, lambda: alarm in line.alarms)
        line.world[switch] = False
        trial.expect("control resumes", 10, lambda: line.has(IN_CONTROL))

    return steps


def stuck_rolls(trial: Trial) -> None:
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


def stalled_loop(trial: Trial) -> None:
    line = trial.line
    actions = len(line.events("action"))
    trial.fault(lambda: line.daemon.send_signal(signal.SIGSTOP))
    try:
        trial.expect("Valid clears", AT_ONCE_S, lambda: _holding(line, "stalled"))
        trial.check("a hold is answered with 'not done'", _is_refused(line, "hold"))
    finally:
        line.daemon.send_signal(signal.SIGCONT)
    trial.expect("control resumes", 10, lambda: line.has(IN_CONTROL))
    trial.check("and it is not done later", len(line.events("action")) == actions)
    counters = line.health["counters"]
    lost = counters["missed"] + counters["skipped"]
    trial.check(
        f"{lost} lost frames are counted",
        counters["triggers"] == counters["inspected"] + lost and lost,
    )


def hold_on_full_disk(trial: Trial) -> None:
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


def killed_daemon(trial: Trial) -> None:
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
    trial.expect("control resumes on a new permit", 10, lambda: line.has(IN_CONTROL))
