from dataclasses import replace

import numpy as np
import pytest

from inspector.contracts import commands
from inspector.contracts.messages import GradeResult
from inspector.contracts.registers import Status
from inspector.errors import UsageError
from inspector.grading.grader import Grader, Judgement
from inspector.line.events import Inspected
from inspector_drivers.frames import Frame, Span
from inspector_simulators import stone
from tests.imperfect_sorter import EVERY_FAULT, Faults, ImperfectSorter, with_classes
from tests.lines import LineUnderTest


class Belt(LineUnderTest):
    number = 0

    def slab(self, colour="white", part_id=None, after_s=1.0, uncertain_s=0.0, **heard):
        if part_id:
            self.write(part_id=part_id)
        self.clock.sleep(after_s)
        now = self.clock.seconds
        grades = {
            grade: GradeResult(status="ok", class_=name, probabilities={name: 0.9})
            for grade, name in (("colour", colour), ("veins", "none"))
        }
        frame = Frame(
            self.number, 0, "", None, exposed_s=now, triggered=Span(now - uncertain_s, now)
        )
        self.number += 1
        self.clock.sleep(0.01)
        judgement = Judgement("ok", None, grades)
        self.handle(Inspected(frame, judgement, self.line.process.context, **heard))
        return self.of("decision")[-1].part

    def take(self):
        read = self.outputs()
        assert read["status"] & Status.RESULT_WAITING
        self.write(acknowledge=read["result_number"])
        return read


@pytest.mark.parametrize("seed", range(3))
def test_through_every_fault_no_valid_result_is_wrong_and_every_trigger_counts(slabs, seed):
    counts = ImperfectSorter(slabs, seed, EVERY_FAULT).run(1500)
    assert (counts["wrong_id"], counts["wrong_bin"], counts["valid_unless_ok"]) == (0, 0, 0)
    assert counts["triggers"] == counts["counted"] == counts["decisions"]
    assert counts["decisions"] == counts["taken"] + counts["results_lost"]
    assert counts["valid"] > 1200


def test_without_a_fault_slabs_have_their_ids(slabs):
    counts = ImperfectSorter(slabs, 0, Faults()).run(2000)
    assert counts["with_their_id"] >= 1997


def test_an_id_serves_one_slab_and_the_second_result_is_flagged(slabs):
    line = Belt(slabs)
    assert [line.slab(), line.slab(part_id=7), line.slab(), line.slab(part_id=8)] == [
        "0",
        "7",
        None,
        "8",
    ]
    results = [line.take() for _ in range(4)]
    assert [each["result_part_id"] for each in results] == [0, 7, 0, 8]
    assert [bool(each["status"] & Status.VALID) for each in results] == [True, True, False, True]
    assert results[2]["status"] & Status.PART_REPEATED
    assert "part_repeated" in line.alarms
    for part_id in (9, 10):
        line.slab(part_id=part_id)
    assert not line.alarms


def test_an_id_that_comes_at_about_the_trigger_is_given_to_no_slab(slabs):
    line = Belt(slabs)
    line.slab(part_id=7)
    line.clock.sleep(1)
    assert line.slab(part_id=8, after_s=0.01, uncertain_s=0.05) is None
    assert "part_unknown" in line.alarms
    assert [line.slab(), line.slab(part_id=10)] == [None, "10"]


@pytest.mark.parametrize("seed", range(5))
def test_an_id_that_comes_just_after_its_trigger_is_not_given_to_the_next_slab(slabs, seed):
    """The PLC sets each id 30 ms before the trigger, and writes its block every 100 ms."""
    rng = np.random.default_rng(seed)
    line = Belt(slabs)
    line.slab(part_id=1)
    for part_id, lead_s in enumerate([0.02, *rng.uniform(-0.07, 0.03, 100)], 2):
        line.clock.sleep(1)
        if lead_s > 0:
            assert line.slab(part_id=part_id, after_s=lead_s) == str(part_id)
        else:
            assert line.slab(after_s=0) is None
            line.clock.sleep(-lead_s)
            line.write(part_id=part_id)


def test_one_close_call_does_not_cost_an_early_plc_its_ids_after_a_miss(slabs):
    line = Belt(slabs)
    line.slab(part_id=1)
    line.clock.sleep(1)
    line.slab(part_id=2, after_s=0.05)
    parts = [line.slab(part_id=part_id) for part_id in (3, None, 5, 6)]
    assert parts == ["3", None, "5", "6"]


def test_a_slab_has_no_id_while_the_plcs_newest_may_wait_in_a_stalled_server(slabs):
    line = Belt(slabs)
    assert line.slab(part_id=7, plc_heard_s=line.clock.seconds + 0.5) is None
    assert line.slab(part_id=9) == "9"


def test_a_trigger_straight_after_a_restart_may_be_a_hidden_slabs_second(slabs):
    line = Belt(slabs)
    line.slab(part_id=7)
    again = Belt(slabs, memory=line.memory)
    assert [again.slab(part_id=9, after_s=0.02), again.slab(part_id=10)] == [None, "10"]


def test_a_double_trigger_does_not_take_the_next_slabs_id(slabs):
    line = Belt(slabs)
    assert [line.slab(part_id=7), line.slab(part_id=8, after_s=0.02), line.slab()] == [
        "7",
        None,
        "8",
    ]


def test_queued_results_are_numbered_by_the_model_that_the_snapshot_names(slabs):
    other = with_classes(
        slabs, ["white", "black", "rose", "grey", "cream", "beige"], "0123456789ab"
    )
    line = Belt(slabs, other)
    for colour in ("white", "blue", "cream"):
        line.slab(colour)
    assert line.outputs()["class_1"] == slabs.model.grades[0].classes.index("white") + 1
    line.write(model_request=2)
    results = [line.take() for _ in range(3)]
    assert [(each["model_number"], each["class_1"]) for each in results] == [(2, 1), (2, 0), (2, 5)]
    assert [bool(each["status"] & Status.VALID) for each in results] == [True, False, True]


def test_the_line_file_fixes_the_class_numbers_and_a_class_without_one_is_refused(slabs):
    numbers = {name.title(): 10 + place for place, name in enumerate(stone.COLOURS)}
    other = with_classes(slabs, ["black", *slabs.model.grades[0].classes[1:]], "0123456789ab")
    line = Belt(slabs, other, class_numbers={"Colour": numbers})
    line.slab("cream")
    assert line.outputs().items() >= {"class_1": 11, "class_2": 2}.items()
    line.handle(commands.SwitchModel("a test", 2))
    assert "class_numbers.colour has no number for 'black'" in line.alarms["model_refused"]
    veins = {name: place for place, name in enumerate(slabs.model.grades[1].classes, 1)}
    with pytest.raises(UsageError, match="color is no grade of this model"):
        Belt(slabs, class_numbers={"color": numbers, "veins": veins})


def test_a_restart_keeps_the_results_that_have_ids_and_counts_the_others(slabs):
    line = Belt(slabs)
    for part_id in (7, 8, None, 9):
        line.slab(part_id=part_id)
    line.take()
    again = Belt(slabs, memory=line.memory)
    assert again.outputs()["results_lost"] == 1
    assert again.outputs()["status"] & Status.OVERRUN
    assert [again.take()["result_part_id"] for _ in range(2)] == [8, 9]
    assert again.slab() is None


@pytest.mark.parametrize("pauses", [False, True])
def test_a_thousand_slabs_with_slow_and_repeated_acknowledgements(slabs, pauses):
    rng = np.random.default_rng(0)
    line = Belt(slabs)
    taken = []
    for number in range(1000):
        line.slab(part_id=70_000 + number)
        scans = 0 if pauses and number % 200 < 50 else rng.poisson(2.5)
        for _ in range(min(scans, line.outputs()["results_queued"])):
            taken.append(line.take())
            line.write(acknowledge=taken[-1]["result_number"])
    lost = line.outputs()["results_lost"]
    assert len(taken) + line.outputs()["results_queued"] + lost == 1000
    assert bool(lost) == pauses
    for before, read in zip([{"result_part_id": 69_999}, *taken], taken, strict=False):
        follows = read["result_part_id"] == before["result_part_id"] + 1
        assert follows or read["status"] & Status.OVERRUN


def test_a_slab_that_was_skipped_still_gets_its_decision(slabs):
    line = LineUnderTest(slabs, has_plc=False)
    for number in (0, 3):
        line.inspect(Frame(number, 0, "", None))
    decisions = [(each.part, each.reason.code) for each in line.of("decision")]
    assert decisions == [("0", "lost"), ("1", "skipped"), ("2", "skipped"), ("3", "lost")]
    counters = line.line.status().health.counters
    assert vars(counters) == {"triggers": 4, "inspected": 0, "missed": 2, "skipped": 2}


def test_a_picture_that_comes_again_is_a_bad_image_also_from_a_cycle_of_buffers(slabs):
    rng = np.random.default_rng(0)
    one, other = (stone.render(stone.StoneLine(), "blue", "none", rng)[0] for _ in range(2))
    line = LineUnderTest(slabs)
    for number, image in enumerate([one, one, other, one]):
        line.inspect(Frame(number, 0, "", image))
    assert [each.status == "bad_image" for each in line.of("decision")] == [
        False,
        True,
        False,
        True,
    ]


def test_numbers_as_the_names_of_slab_classes_are_no_scale(slabs, mill):
    as_slab = replace(mill.model, product="slab", settings=slabs.model.settings)
    assert mill.model.grades[0].scale
    assert not Grader(as_slab).model.grades[0].scale
