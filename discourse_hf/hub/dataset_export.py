"""A corpus as Parquet files with a dataset card, which plain `datasets.load_dataset(folder)` opens."""

from pathlib import Path

from huggingface_hub import DatasetCard, DatasetCardData

from ..corpora.loading import Corpus
from ..corpora.statistics import describe

_TEMPLATE = Path(__file__).with_name("dataset_card.md.jinja")


def export_corpus(corpus: Corpus, name: str, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Name a new folder.")
    (folder / "data").mkdir(parents=True)
    files = [{"split": str(split), "path": f"data/{split}.parquet"} for split in corpus.splits]
    for file in files:
        corpus.splits[file["split"]].to_parquet(folder / file["path"])
    data = DatasetCardData(
        pretty_name=name,
        license="other",
        tags=["discourse_hf"],
        configs=[{"config_name": "default", "data_files": files}],
    )
    card = DatasetCard.from_template(
        data, template_path=str(_TEMPLATE), name=name, source=corpus.provenance, counts=describe(corpus)
    )
    card.save(folder / "README.md")
