"""The `distil` section of a recipe."""

import math
from dataclasses import dataclass, field
from typing import Any

from ...corpora.loading import check_corpus
from ..excerpts import Excerpts

# The name under which the teachers' labels are one more training task.
TASK = "distillation"


@dataclass(frozen=True, kw_only=True)
class DistilRecipe(Excerpts):
    """`docs/distillation.md` describes the keys."""

    teachers: list[str] = field(default_factory=list)
    corpus: str = "articles"
    data_dir: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    sample: int | None = None
    skip: int = 0
    weight: float | None = None
    fast: bool = False
    labels_dir: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_corpus(self.corpus, self.options)
        if not self.teachers or not all(isinstance(name, str) and name for name in self.teachers):
            raise ValueError("distil needs the names of its teachers, as in teachers: [bundled, runs/large/model].")
        if self.skip < 0:
            raise ValueError(f"skip in distil is {self.skip}; it must be 0 or more.")
        for name in ("sample", "weight"):
            if getattr(self, name) is not None and not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} in distil is {getattr(self, name)}; it must be above 0.")
