"""Messages as lines for people."""

from typing import Any

from rich.text import Text

from inspector.cli.console import plain

Json = dict[str, Any]
_STYLES = {"ok": "", "unsure": "yellow", "no_product": "dim"}


def _grades(message: Json) -> str:
    parts = []
    for name, grade in message["grades"].items():
        if probabilities := grade["probabilities"]:
            best = max(probabilities, key=probabilities.get)
            prefix = f"{name} " if len(message["grades"]) > 1 else ""
            doubt = "" if grade["class"] else "?"
            parts.append(f"{prefix}{best}{doubt} ({probabilities[best]:.0%})")
    return ", ".join(parts)


def sizes(size: Json) -> str:
    unit = "µm" if size["unit"] == "um" else "px"
    return f"D10/50/90 {size['d10']:.4g} / {size['d50']:.4g} / {size['d90']:.4g} {unit}"


def graded(name: str, message: Json, *more: str) -> Text:
    status = message["status"]
    reason = message["reason"]
    why = reason["text"] if reason and reason["code"] != "too_close" else ""
    details = "  ".join(filter(None, (_grades(message), *more, why)))
    style = _STYLES.get(status, "red")
    return Text.assemble(f"{plain(name)}  ", (f"{plain(status):10}", style), f" {plain(details)}")


def _roll_gap(gap: Json) -> str:
    text = f"gap {gap['mode']}"
    if gap["readback_um"]:
        text += f" at {gap['readback_um']} µm"
    if gap["deviation_um"] is not None:
        text += f", off by {gap['deviation_um']:+.0f}"
    return text


def summary(message: Json) -> Text:
    name = f"window {message['first_frame']}–{message['last_frame']}"
    size = sizes(message["size"]) if message["size"] else ""
    gap = _roll_gap(message["gap"]) if message["gap"] else ""
    line = graded(f"{name:18}", message, size, gap)
    line.stylize("bold", 0, len(name))
    return line


def event(message: Json) -> Text | None:
    """Alarms and the start are worded by `HealthChanges`."""
    if message["kind"] in ("alarm", "alarm_cleared", "run"):
        return None
    return Text(plain(message["text"]), "cyan")


def hole(message: Json) -> Text:
    span = "onwards, if any" if message["last"] is None else f"to {message['last']}"
    cause = "the line restarted" if message["cause"] == "restart" else "they are no longer kept"
    return Text(plain(f"missed {message['of']} {message['first']} {span}: {cause}"), "yellow")


class HealthChanges:
    """Words a health message only where it differs from the one before."""

    def __init__(self) -> None:
        self._last: object = None

    def __call__(self, message: Json) -> Text | None:
        unchecked = message.get("unchecked", [])
        alarms = [alarm["code"] for alarm in message["alarms"]]
        now = (message["run"], message["state"], alarms, unchecked)
        if now == self._last:
            return None
        self._last = now
        simulated = " (simulated)" if message["simulated"] else ""
        texts = [f"{message['line']}{simulated} is {message['state']}"]
        texts += [alarm["text"] for alarm in message["alarms"]]
        if unchecked:
            texts.append(f"Its model does not check {', '.join(unchecked)}")
        return Text(plain(". ".join(texts)), "red" if message["alarms"] else "bold")
