"""Write each bundled model's training record, from the corpora that its heads name.

    python benchmarks/bundled_records.py

Run it whenever a bundled model is replaced. The corpora are public, so the records ship with the package. They hold
one digest for each text, and so recognise only copies with the very same letters.
"""

import json
from pathlib import Path

import discourse_hf
from discourse_hf import load_corpus
from discourse_hf.models.training_record import TrainingRecord


def main() -> None:
    for config in sorted(Path(discourse_hf.__file__).parent.glob("pretrained/*/config.json")):
        record = TrainingRecord()
        for task in json.loads(config.read_text(encoding="utf-8"))["tasks"]:
            splits = load_corpus(task["corpus"], **task["options"])
            record.add(splits["train"], exact=True)
            record.add_validation(splits.get("validation", ()))
        record.is_bundled = True
        record.save(config.parent)
        print(f"Wrote the record of {config.parent.name}.")


if __name__ == "__main__":
    main()
