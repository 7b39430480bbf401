"""This module finds a sentence splitter by its name."""

import os
import pkgutil
import sys

from ..models.errors import UserError
from ..models.splitting import SPLITTERS, Splitter


def find_splitter(name: str | None) -> Splitter:
    """Return a built-in splitter, or a user's `module:function`, whose module may lie in the working directory."""
    if (name := name or "auto") in SPLITTERS:
        return SPLITTERS[name]
    problem = f"cannot use the splitter {name!r}. Give {', '.join(SPLITTERS)}, or your own as module:function."
    if ":" not in name:
        raise UserError(problem)
    sys.path.append(os.getcwd())
    try:
        splitter: Splitter = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{problem} ({error})") from error
    finally:
        sys.path.pop()
    if not callable(splitter):
        raise UserError(problem)
    return splitter
