"""The output of `relate` as a DISRPT `.rels` file."""

from ..reading.pair_entries import PairEntry
from ..reading.rels_files import RelsRow, rels_lines
from .exports import ItemExport
from .label_columns import Result


class RelsExport(ItemExport):
    """The rows of the input's `.rels` file, each with its predicted label."""

    def item(self, item: PairEntry, result: Result) -> str:
        assert item.rels is not None, "relate allows this format only for a .rels file"
        row = RelsRow(item.id, item.rels["cells"])
        return rels_lines(row.with_label(result["label"]), with_header=item.rels["is_first"])
