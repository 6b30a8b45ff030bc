"""Fills an HTML template, with users' text escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render_page(template: Path, **values: Any) -> str:
    templates = Environment(
        loader=FileSystemLoader(template.parent), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template(template.name).render(**values)
    # JSON allows an id with a lone surrogate, which UTF-8 does not.
    return page.encode("utf-8", "replace").decode("utf-8")
