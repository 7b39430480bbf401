"""This module exports the results of `relate` as a DISRPT `.rels` file."""

from ..models.result_types import Prediction
from ..reading.pair_entries import PairEntry
from ..reading.rels_files import RelsRow, rels_lines
from .exports import ItemExport


class RelsExport(ItemExport[PairEntry, Prediction]):
    """The `.rels` format, which repeats the rows of the input's file with their predicted labels."""

    def item(self, item: PairEntry, result: Prediction) -> str:
        assert item.rels is not None, "relate allows this format only for a .rels file"
        row = RelsRow(str(item.id), item.rels["cells"])
        return rels_lines(row.with_label(result["label"]), with_header=item.rels["is_first"])
