"""This module reads DiscoGeM 1.0."""

from collections.abc import Iterator

from ...reading.cells import as_text
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.download import Download
from ..base.pair_builder import PairBuilder
from ..base.rows import table_rows
from ..schema import Pair, split_named

_ADDRESS = "https://raw.githubusercontent.com/merelscholman/DiscoGeM/db270318bc708e6e1dc22c129edea207e9bbce27"
_ANNOTATIONS, _SPLITS = "DiscoGeMcorpus_annotations_nonwide.csv", "DiscoGeMcorpus_datasplits.csv"
# The files give only the last level of a sense.
_PARENTS = {
    "Temporal.Asynchronous": "precedence succession",
    "Temporal": "synchronous",
    "Contingency.Cause": "reason result",
    "Contingency.Purpose": "arg1-as-goal arg2-as-goal",
    "Comparison": "contrast similarity",
    "Comparison.Concession": "arg1-as-denier arg2-as-denier",
    "Expansion": "conjunction disjunction",
    "Expansion.Level-of-detail": "arg1-as-detail arg2-as-detail",
    "Expansion.Instantiation": "arg2-as-instance",
    "Expansion.Substitution": "arg2-as-subst",
}
_SENSES = {leaf: f"{parent}.{leaf.capitalize()}" for parent, leaves in _PARENTS.items() for leaf in leaves.split()}


class DiscoGem(PairBuilder):
    """DiscoGeM 1.0, a corpus of crowd-labelled implicit relations in speeches, novels and encyclopedia articles."""

    provenance = Provenance(
        title="DiscoGeM 1.0",
        credit="Scholman, Dong, Yung and Demberg (LREC 2022), with crowd workers",
        homepage="https://github.com/merelscholman/DiscoGeM",
        terms="No licence is stated. Cite the authors.",
        folder="discogem",
        downloads=tuple(Download(name, f"{_ADDRESS}/DiscoGeM_corpus/{name}") for name in (_ANNOTATIONS, _SPLITS)),
    )
    layout = f"{_ANNOTATIONS} and {_SPLITS}"
    own_files = ("DiscoGeM_corpus/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.path.name in (_ANNOTATIONS, _SPLITS)

    def _rows(self, name: str, *columns: str) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield the place of each row of the named file, and its text in these columns."""
        if not (file := next((file for file in self.files if file.path.name == name), None)):
            raise CorpusError(f"{self.location} lacks {name}. Expected {self.layout}.")
        for place, row in table_rows(file, columns):
            yield place, {column: as_text(cell) for column, cell in row.items()}

    def relations(self) -> Iterator[tuple[str, Pair]]:
        splits = {
            row["itemid"]: split_named(row["split"], place, otherwise="train")
            for place, row in self._rows(_SPLITS, "itemid", "split")
        }
        columns = ("itemid", "datasource", "genre", "semclass", "arg1_rawtext", "arg2_rawtext")
        for _, row in self._rows(_ANNOTATIONS, *columns):
            if row["itemid"] not in splits:
                self.skip("relations that belong to no split")
                continue
            pair = Pair(
                id=row["itemid"],
                doc_id=row["datasource"],
                arg1=row["arg1_rawtext"].strip(),
                arg2=row["arg2_rawtext"].strip(),
                type="implicit",
                senses=[_SENSES.get(row["semclass"].strip(), row["semclass"])],
                metadata={"domain": row["genre"], "direction": ""},
            )
            yield splits[pair.id], pair
