"""Fill in templates. Every value is escaped, so users' text stays text."""

import base64
from functools import cache
from typing import Any

import jinja2


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}%"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("inspector.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_url=data_url, percent=_percent)
    environment.globals.update(zip=zip)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
