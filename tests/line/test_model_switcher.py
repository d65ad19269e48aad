from pathlib import Path

from inspector.contracts.registers import Status
from inspector.line.alarms import Alarms
from inspector.line.config import ModelChoices
from inspector.line.events import LoadedModel
from inspector.line.model_switcher import ModelSwitcher
from inspector.line.requests import HurryModel, InstallModel
from inspector_drivers.clock import VirtualClock


def test_a_newer_request_hurries_the_model_before_it_and_then_has_its_turn(slabs):
    choices = ModelChoices(model=Path("1"), models={1: Path("1"), 2: Path("2")})
    model = LoadedModel(slabs, Path("1"), choices, scale_is_given=False)
    switcher = ModelSwitcher(model, lambda _grader: None, Alarms(VirtualClock()))
    assert [*switcher.loaded(model), *switcher.next_steps()] == [InstallModel(slabs)]
    switcher.select(2)
    assert [*switcher.next_steps(), *switcher.next_steps()] == [HurryModel()]
    switcher.refuse("its warm-up had not ended")
    assert [each.path for each in switcher.next_steps()] == [Path("2")]
    assert switcher.flags == Status.MODEL_LOADING
