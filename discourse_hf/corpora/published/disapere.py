"""This module reads DISAPERE, a corpus of peer reviews and their rebuttals with six layers of labels."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import Provenance, split_of
from ..base.download import from_github
from ..own.drafts import Draft, OwnCorpus, OwnOptions

# This maps each layer to the text that it labels.
_LAYERS = {
    **dict.fromkeys(("review_action", "fine_review_action", "aspect", "polarity"), "review_sentences"),
    **dict.fromkeys(("rebuttal_stance", "rebuttal_action"), "rebuttal_sentences"),
}
_PREFIXES = ("arg", "asp", "pol", "rebuttal")


@dataclass(frozen=True, kw_only=True)
class DisapereOptions(OwnOptions):
    """The options of `disapere`.

    Attributes:
        layer: The layer of labels to read. The reviews have `review_action`, `fine_review_action`, `aspect` and
            `polarity`. The authors' replies have `rebuttal_stance` and `rebuttal_action`.
    """

    layer: str = "review_action"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layer not in _LAYERS:
            raise CorpusError(unknown_name("layer", self.layer, _LAYERS))


class Disapere(OwnCorpus):
    """DISAPERE, a corpus of peer reviews and the authors' replies, with six layers of labels.

    Labels lose their layer's prefix, so `arg_request` is `request`.
    """

    provenance = Provenance(
        title="DISAPERE",
        credit="Kennard and colleagues (NAACL 2022)",
        homepage="https://github.com/nnkennard/DISAPERE",
        terms="CC BY-NC 4.0.",
        open=True,
        folder="disapere",
        downloads=from_github("nnkennard/DISAPERE", "9adab87b997852c5447cfee6e3fd5bfad5e70311"),
    )
    options_class = DisapereOptions
    options: DisapereOptions
    layout = "the folders train, dev and test, with a JSON file for each review"
    own_files = ("final_dataset/*/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.suffix == ".json"

    def drafts(self) -> Iterator[Draft]:
        layer = self.options.layer
        for file in self.files:
            try:
                rows = json.loads(file.read_text())[_LAYERS[layer]]
                sentences, labels = [row["text"].strip() for row in rows], [[_strip_prefix(row[layer])] for row in rows]
                breaks = ["\n" in row["suffix"] for row in rows[:-1]]
            except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
                raise CorpusError(f"{file} is not a DISAPERE review ({error!r}). Get it from its publisher.") from error
            yield Draft(
                id=file.path.stem,
                split=split_of(file),
                place=str(file),
                sentences=sentences,
                labels=[*labels],
                places=[f"{file}, sentence {number + 1}" for number in range(len(rows))],
                paragraph=list(accumulate(breaks, initial=0)),
            )


def _strip_prefix(label: str) -> str:
    """Remove the layer's prefix from a label.

    `arg_request` becomes `request`, and `arg-request_typo` `request_typo`.
    """
    prefix, _, rest = label.replace("-", "_").partition("_")
    return rest if prefix in _PREFIXES else label
