"""Faults of a line that sorts slabs, and what must then be seen."""

from inspector.contracts.registers import Status
from inspector.drills import any_line
from inspector.drills.trials import Trial


def slow_sorter(trial: Trial) -> None:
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
    any_line.journal_is_whole(trial)


def frozen_slabs(trial: Trial) -> None:
    line = trial.line
    trial.disturb("frozen")
    trial.expect("the alarm 'frozen' stands", 3, lambda: "frozen" in line.alarms)
    recent = [each for each in line.of("decision") if each["colour"]][-5:]
    trial.check(
        "no picture is graded twice", len({str(d["grades"]) for d in recent}) == len(recent)
    )
    trial.check("the repeats are bad images", line.of("decision")[-1]["status"] == "bad_image")


def restarted_sorter(trial: Trial) -> None:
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


def lost_slabs(trial: Trial) -> None:
    line = trial.line
    trial.disturb("unplugged")
    trial.expect("slabs are 'missed'", 3, lambda: line.health["counters"]["missed"] > 2)
    line.world["unplugged"] = False
    trial.expect("grading resumes", 3, lambda: line.of("decision")[-1]["status"] != "missed")
    frames = [each["frame"] for each in line.of("decision") if each["run"] == line.health["run"]]
    trial.check("each trigger has one decision", frames == list(range(len(frames))))
