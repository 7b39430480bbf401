"""This module renders pages through one Jinja environment, which always escapes users' text."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import jinja2

from ..models.errors import UserError
from .direction import article_direction, sentence_direction


def _shade(share: float) -> str:
    """Return a background that is blue for a positive share of the full strength, and red for a negative one."""
    return f"background: hsl({210 if share >= 0 else 8} 80% 50% / {0.55 * min(abs(share), 1):.2f})"


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters |= {
    "percent": lambda value: f"{100 * value:z.1f}",
    "signed": lambda value: f"{100 * value:+z.1f}",
    "decimal": lambda value: f"{value:z.2f}",
    "words": lambda label: label.replace("_", " "),
    "shade": _shade,
    "direction": article_direction,
    "direction_within": sentence_direction,
}


def render(page: str, /, **content: object) -> str:
    """Fill in the template with this name."""
    return TEMPLATES.get_template(f"{page}.html.jinja").render(**content)


def render_macro(template: str, name: str, /, *arguments: object) -> str:
    """Call one macro of the template with this name, and return its HTML."""
    return str(getattr(TEMPLATES.get_template(f"{template}.html.jinja").module, name)(*arguments))


def require_charts() -> ModuleType:
    """Return the module that draws charts, or say how to install what it needs."""
    try:
        from . import charts
    except ImportError as error:
        raise UserError("the report needs the 'report' extra. Install it with: pip install matplotlib") from error
    return charts


def render_page(content: Mapping[str, object]) -> str:
    """Return the report on runs and searches."""
    return render("runs", **content, charts=require_charts())
