"""The report as one HTML page that needs no other file."""

from pathlib import Path
from typing import Any

import jinja2


def require_charts() -> Any:
    try:
        from . import charts
    except ImportError as error:
        raise ValueError("the report needs the 'report' extra. Install it with: pip install matplotlib") from error
    return charts


def _shade(share: float) -> str:
    """Blue for a positive share of the full strength, and red for a negative one."""
    return f"background: hsl({210 if share >= 0 else 8} 80% 50% / {0.55 * min(abs(share), 1):.2f})"


def render_page(content: dict[str, Any]) -> str:
    return render(Path(__file__).with_name("page.html.jinja"), **content, charts=require_charts())


def render(template: Path, /, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "percent": lambda value: f"{100 * value:.1f}",
        "signed": lambda value: f"{100 * value:+.1f}",
        "shade": _shade,
    }
    return environment.get_template(template.name).render(**content)
