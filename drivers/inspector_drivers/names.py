"""Refuse a name helpfully."""

import difflib
from collections.abc import Iterable


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the nearest known one."""
    names = list(known)
    nearest = difflib.get_close_matches(name[:80], names, n=1, cutoff=0)
    hint = f"; the nearest is '{nearest[0]}' (known: {', '.join(names)})" if nearest else ""
    return f"unknown {what} '{name}'{hint}"
