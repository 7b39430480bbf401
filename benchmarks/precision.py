"""What bf16 and `--fast` cost the bundled tagger on the NewsDiscourse test split, against fp32.

python benchmarks/precision.py
"""

from statistics import fmean

import torch
from news_text import news_articles
from results_file import save_results

from discourse_hf.evaluation.scoring import score
from discourse_hf.inference.runtime import open_predictor
from discourse_hf.models.precision import has_native_bf16


def main() -> None:
    rows, figures, labels = news_articles("test"), {}, {}
    bf16 = ["bf16"] * has_native_bf16(torch.device("cpu"))
    for name in ("fp32", *bf16, "fast"):
        predict = open_predictor(None, fast=name == "fast", precision=name.replace("fast", "auto"), device="cpu")
        found = torch.tensor([list(sentence["scores"].values()) for result in predict(rows) for sentence in result])
        targets = torch.cat([predict.model.targets(row, None)["labels"] for row in rows])
        scores, labels[name] = score(found, targets, predict.model.config.task(None)), found.argmax(1)
        figures[name] = {
            **{key: scores[key] for key in ("micro_f1", "macro_f1")},
            "labels_equal_to_fp32": fmean((labels[name] == labels["fp32"]).tolist()),
        }
    save_results("precision", {"sentences": len(targets), **figures})


if __name__ == "__main__":
    main()
