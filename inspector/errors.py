"""Errors that a user can put right. The commands print them without a traceback."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """A wrong option, line file or data set."""


class ImageError(ValueError):
    """An image that cannot be measured."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the nearest known one."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)
    hint = f"; the nearest is '{nearest[0]}' (known: {', '.join(names)})" if nearest else ""
    return f"unknown {what} '{name}'{hint}"
