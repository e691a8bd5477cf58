"""Rendering the files in templates/."""

import os
from collections.abc import Callable, Mapping

from .files import read_bytes

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def template_text(name: str) -> str:
    """Read a template from inside the package, where a wheel puts it, or from beside it, as in a checkout."""
    folder = os.path.join(PACKAGE, "templates")
    if not os.path.isdir(folder):
        folder = os.path.join(os.path.dirname(PACKAGE), "templates")
    return read_bytes(os.path.join(folder, name)).decode().replace("\r\n", "\n")


def render(name: str, filters: Mapping[str, Callable[..., object]] | None = None, /, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(template_text),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters or {})
    return environment.get_template(name).render(values)
