"""A matplotlib chart as the address of an SVG image that holds the image itself."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    # A label with dollar signs is text, and the browser draws it, in any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def chart(draw: Callable[..., Sequence[str]]) -> Callable[..., str]:
    """`draw` returns the names of its first lines or groups of bars, for the legend."""

    @wraps(draw)
    def image(*arguments: Any) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), io.BytesIO() as file:
            warnings.filterwarnings("ignore", "Glyph .* missing")
            axes = Figure(figsize=(5.6, 3.4)).subplots()
            names = draw(axes, *arguments)
            if names:
                drawn = axes.containers or axes.lines
                axes.legend(drawn[: len(names)], names, loc="lower left", bbox_to_anchor=(0, 1))
            axes.figure.get_figure(root=True).savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
            return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

    return image
