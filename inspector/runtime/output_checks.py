"""Check what an output sends, in its own process, so that a mistake never reaches the line."""

from dataclasses import fields, is_dataclass, replace
from functools import cache
from types import GenericAlias
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from inspector.contracts import commands
from inspector.errors import UsageError

_CONFIG = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)


def checked(message: object) -> object:
    """Return it with plain values of the declared types. Raises UsageError if it has others."""
    kind: type = type(message)
    derived = isinstance(message, commands.Notice | commands.Command)
    known = derived or kind.__module__ == commands.__name__
    if not (known and is_dataclass(message)) or isinstance(message, type):
        raise UsageError(f"{kind.__name__} is no command or notice")
    values = {name: _checked_field(message, name) for name in _adapters(kind)}
    if isinstance(message, commands.Command):  # The line journals it in this form.
        action: Any = getattr(message, "action", None)
        checked(commands.ActionDone(action, message.by, getattr(message, "value", None)))
    return replace(message, **values)


def _checked_field(message: object, name: str) -> object:
    kind: type = type(message)
    adapter = _adapters(kind)[name]
    try:
        (value,) = adapter.validate_python((getattr(message, name),))
        if kind is not commands.PlcWrite:  # The line checks a write's values, and publishes none.
            adapter.dump_json((value,))
    except ValidationError as error:
        raise UsageError(f"{kind.__name__}.{name}: {error.errors()[0]['msg']}") from error
    except PydanticSerializationError as error:
        raise UsageError(f"{kind.__name__}.{name}: {error}") from error
    return value


@cache
def _adapters(kind: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(kind)
    # Each in a tuple, since a field that is a model or dataclass would take no config by itself.
    types: dict[str, Any] = {
        each.name: GenericAlias(tuple, hints[each.name]) for each in fields(kind)
    }
    return {name: TypeAdapter(each, config=_CONFIG) for name, each in types.items()}
