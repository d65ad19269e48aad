"""What the page's buttons ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from inspector.contracts import commands
from inspector.errors import UsageError
from inspector.outputs.web.live import Live
from inspector.runtime.service import Service

_PLAIN = (commands.Hold, commands.Resume, commands.SaveClip, commands.RollBack)


class Action(BaseModel):
    action: Literal["hold", "resume", "acknowledge", "save", "switch", "roll_back", "disturb"]
    value: int | Annotated[str, Field(max_length=80)] | dict[str, bool] | None = None
    expires_s: float | None = None
    """On the line's clock: the page says "not done" after this, so it must then not be done."""


def carry_out(action: Action, by: str, service: Service, live: Live) -> None:
    if action.action == "disturb":
        _disturb(action.value, service, live)
        service.tell(commands.ActionDone("disturb", by, action.model_dump()["value"]))
    else:
        service.ask(_command(action, by), action.expires_s)


def _command(action: Action, by: str) -> commands.Command:
    for kind in _PLAIN:
        if kind.action == action.action:
            return kind(by)
    if action.action == "acknowledge" and isinstance(action.value, str | None):
        return commands.Acknowledge(by, action.value)
    if action.action == "switch" and isinstance(action.value, int):
        return commands.SwitchModel(by, action.value)
    raise UsageError(f"{action.value!r} is no value for '{action.action}'")


def _disturb(switches: object, service: Service, live: Live) -> None:
    known = service.orders.disturbances
    if not live.world:
        raise UsageError("only a simulated line can be disturbed")
    if not isinstance(switches, dict) or not switches.keys() <= set(known):
        raise UsageError(f"give true or false for some of: {', '.join(known)}")
    for name, on in switches.items():
        live.world[name] = on
