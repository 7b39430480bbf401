"""Build the bundled relation classifier from the run of `relations_bundled.yaml`, and score it.

    python benchmarks/bundled_relations.py runs/relations_bundled

The run's encoder is kept as it is. Each head becomes one linear map of the `arguments` readout, which is the sum of two
parts: the run's own heads, and a logistic regression that is fitted here. The regression for the labels reads the
highest frozen layer. Fine-tuning has not changed that layer, so the two parts make different mistakes. The weights in
`HEADS` were chosen on the validation splits. The run that the bundled weights took is discourse_hf/pretrained/relations
at the commit e883d80.

The encoder's vectors are kept in runs/bundled_relations/, so an interrupted build goes on from there.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from results_file import save_results
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from discourse_hf import RelationClassifier, __version__, load_corpus
from discourse_hf.corpora.schema import named_rows
from discourse_hf.evaluation.corpus_score import sense_scores
from discourse_hf.evaluation.scoring import best_temperature, score_with_intervals
from discourse_hf.hub.model_card import render_model_card
from discourse_hf.models.pairs import ARG1, ARG2, READOUT
from discourse_hf.models.result_types import Prediction
from discourse_hf.models.rows import PairRow, as_pair
from discourse_hf.models.sense_hierarchy import SENSES, senses_under
from discourse_hf.models.sentence_encoder import Windows
from discourse_hf.models.subsenses import best_sense, subsense
from discourse_hf.models.task import Task
from discourse_hf.pretrained.compact import DELTA_FILE, Delta
from discourse_hf.training.first_fit import fit_linear_map

VECTORS = Path("runs", "bundled_relations")
HIGHEST_FROZEN_LAYER = 8
EXPLICIT_OPTIONS = {"types": "explicit", "text_order": True}
# Of the corpora with the most text, only every so many training pairs are encoded.
TRAINING_STEPS = {"gum_neighbours": 3, "discogem": 4, "explicit": 2}
# The places of four vectors among the eight that the readout joins.
FIRST_WORD, FROZEN_MASK, LAST_MASK, SECOND_WORD = 1, 3, 4, 6
_RIDGE_PENALTY = 10.0
_FEWEST_EXAMPLES = 5
_PAIRS_AT_ONCE = 600


@dataclass(frozen=True)
class Regression:
    """A logistic regression.

    Attributes:
        corpora: The weight of each corpus's pairs.
        vectors: The weight of each vector that it reads.
        strength: The inverse of the penalty, as C in scikit-learn.
        class_balance: The exponent of the class weights.
    """

    corpora: Mapping[str, float]
    vectors: Mapping[int, float]
    strength: float = 0.001
    class_balance: float = 0.0


@dataclass(frozen=True)
class Head:
    """A new head. `trained` has the weight of each of the run's heads in it, and `sense_weight` that of its senses."""

    trained: Mapping[str, float]
    regression: Regression
    sense_weight: float = 0.7


FROZEN = {FROZEN_MASK: 1.0}
HEADS = {
    "gdtb": Head(
        {"gdtb": 0.7, "discogem": 0.3},
        Regression({"gdtb": 1, "explicit": 1}, {FIRST_WORD: 0.5, FROZEN_MASK: 1}, class_balance=1),
    ),
    "gum_neighbours": Head({"gum_neighbours": 1}, Regression({"gum_neighbours": 1}, FROZEN, class_balance=0.5)),
    "explicit": Head(
        {"explicit": 0.3}, Regression({"explicit": 1}, {FIRST_WORD: 1, FROZEN_MASK: 1, SECOND_WORD: 1}, 0.002), 0.2
    ),
    "discogem": Head({"discogem": 1}, Regression({"discogem": 1}, FROZEN, class_balance=0.5)),
}
# All the heads share one regression for the senses with their directions.
SENSE_REGRESSION = Regression(
    dict.fromkeys(HEADS, 1), dict.fromkeys((FIRST_WORD, FROZEN_MASK, LAST_MASK, SECOND_WORD), 1), 0.002
)


@dataclass(frozen=True)
class Split:
    """A corpus's rows, and for each the encoder's output as (pairs, 3 pieces, 3 * hidden)."""

    rows: list[PairRow]
    pieces: Tensor


def with_argument_readout(trained: RelationClassifier) -> RelationClassifier:
    """Return a model with the trained one's encoder and tasks, and with the `arguments` readout."""
    settings = {name: getattr(trained.config, name) for name in trained.config.settings()}
    settings |= {"readout": "arguments", "middle_layer": HIGHEST_FROZEN_LAYER, "mlp_size": 0, "dropout": 0.4}
    tasks = [task.copy() for task in trained.config.tasks]
    for task in tasks:
        del task["temperature"]
        task["options"] = EXPLICIT_OPTIONS if task["name"] == "explicit" else task["options"]
    model = RelationClassifier.from_encoder(
        trained.encoder, tokenizer=trained.tokenizer, tasks=tasks, **settings | {"sense_levels": 3}
    )
    model.training_record, model.config.package_version = trained.training_record, __version__
    return model.eval()


def encoded_split(model: RelationClassifier, task: Task, split: str) -> Split:
    """Run the encoder on one split of a task's corpus, unless its output has been kept."""
    rows = named_rows(load_corpus(task["corpus"], split=split, **task["options"]))
    rows = rows[:: TRAINING_STEPS.get(task["name"], 1)] if split == "train" else rows
    parts = []
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        path = VECTORS / f"{task['name']}.{split}.{start:05}.safetensors"
        if not path.exists():
            batch = model.stack(model.encode(rows[start : start + _PAIRS_AT_ONCE]))
            counts = (batch["window_lengths"].tolist(), batch["window_pieces"].tolist())
            pieces = model.run_encoder(Windows(batch["input_ids"], batch["token_pieces"], *counts), None, 0)
            VECTORS.mkdir(parents=True, exist_ok=True)
            save_file({"pieces": pieces.unflatten(0, (-1, 3)).half()}, path)
        parts.append(load_file(path)["pieces"])
    return Split(list(map(as_pair, rows)), torch.cat(parts).float())


class HeadFitter:
    """Fits linear maps of the model's readout. Each is a matrix with a row for each output, and the bias last."""

    def __init__(self, model: RelationClassifier, trained: RelationClassifier, train: Mapping[str, Split]) -> None:
        assert model.arguments is not None
        self.trained, self.train, self.width = trained, train, model.config.encoder_config.hidden_size
        readout, everything = model.arguments, torch.cat([split.pieces for split in train.values()])
        readout.standardiser.start_measuring()
        readout(everything)
        readout.standardiser.finish_measuring()
        # The delta stores the statistics in half precision, and the heads must fit those.
        readout.half().float()
        self.scales = readout.standardiser.scale * torch.tensor(readout.sizes)
        self.features = {name: readout(split.pieces).unflatten(1, (-1, self.width)) for name, split in train.items()}
        self.trained_features = trained.mlp(everything[:, 1, -self.width :])

    def copy_of(self, layer: nn.Linear) -> Tensor:
        """Return the linear map of the mask's last state that comes nearest to a trained output layer and its MLP."""
        states = torch.cat([features[:, LAST_MASK] for features in self.features.values()]) / self.scales[LAST_MASK]
        centre, outputs = states.mean(0), layer(self.trained_features)
        states = states - centre
        weight = torch.linalg.solve(states.T @ states + _RIDGE_PENALTY * torch.eye(self.width), states.T @ outputs).T
        return self._as_map(weight, outputs.mean(0) - weight @ centre, {LAST_MASK: 1.0})

    def regression(self, settings: Regression, targets: Mapping[str, Tensor]) -> Tensor:
        """Fit a regression to each corpus's `targets`, which count how often a pair has each class."""
        places = list(settings.vectors)
        factors = (torch.tensor(list(settings.vectors.values())) / self.scales[places])[:, None]
        features = torch.cat([(self.features[name][:, places] * factors).flatten(1) for name in settings.corpora])
        counts = torch.cat([targets[name] for name in settings.corpora])
        shares = counts / counts.sum(1, keepdim=True).clamp(min=1)
        weights = shares @ shares.sum(0).clamp(min=1) ** -settings.class_balance
        by_corpus = [torch.full((len(targets[name]),), float(weight)) for name, weight in settings.corpora.items()]
        weights = weights / weights.mean() * torch.cat(by_corpus)
        layer = nn.Linear(features.shape[1], shares.shape[1])
        # fit_linear_map scales the features to a length of 1, and takes the mean of the loss.
        penalty = 1 / (settings.strength * float(features.var(0).sum()) * len(features))

        def loss(outputs: Tensor) -> Tensor:
            return (cross_entropy(outputs, shares, reduction="none") * weights).mean()

        fit_linear_map(layer, features, loss, penalty=penalty)
        return self._as_map(layer.weight, layer.bias, settings.vectors)

    def labels(self, task: Task, head: Head) -> Tensor:
        """Return the map that scores a head's labels."""
        targets = {
            name: torch.tensor([[label in row["labels"] for label in task["labels"]] for row in split.rows]).float()
            for name, split in self.train.items()
        }
        total = self.regression(head.regression, targets)
        for name, weight in head.trained.items():
            temperature = self.trained.config.task(name)["temperature"]
            total += weight / temperature * self.copy_of(self.trained.head(name).labels)
        return total

    def shared_senses(self, settings: Regression) -> tuple[list[str], Tensor]:
        """Return the senses that have enough examples, and the map that scores them."""
        targets = {}
        for name, split in self.train.items():
            found = [{sense for written in row["senses"] for sense in senses_under(written)} for row in split.rows]
            targets[name] = torch.tensor([[sense in senses for sense in SENSES] for senses in found]).float()
        is_kept = torch.cat(list(targets.values())).sum(0) >= _FEWEST_EXAMPLES
        senses = [sense for sense, kept in zip(SENSES, is_kept, strict=True) if kept]
        return senses, self.regression(settings, {name: counts[:, is_kept] for name, counts in targets.items()})

    def senses(self, name: str, weight: float, senses: Sequence[str], shared: Tensor) -> tuple[list[str], Tensor]:
        """Return the directed senses under a trained head's second-level ones, and the map that scores them."""
        second_levels = self.trained.config.task(name)["subsenses"]
        kept = [sense for sense in senses if subsense(sense) in second_levels]
        parents = [second_levels.index(str(subsense(sense))) for sense in kept]
        layer = self.trained.head(name).subsenses
        assert layer is not None
        copy = self.copy_of(layer)
        return kept, shared[[senses.index(sense) for sense in kept]] + weight * copy[parents]

    def _as_map(self, weight: Tensor, bias: Tensor, vectors: Mapping[int, float]) -> Tensor:
        """Turn the weights for some standardised vectors into those for the whole readout."""
        whole = torch.zeros(len(weight), len(self.scales), self.width)
        for (place, factor), part in zip(vectors.items(), weight.split(self.width, dim=1), strict=True):
            whole[:, place] = part * factor / self.scales[place]
        return torch.cat([whole.flatten(1), bias[:, None]], dim=1)


def as_layer(linear_map: Tensor) -> nn.Linear:
    """Return a map as a layer, with the precision in which the delta stores it."""
    layer = nn.Linear(linear_map.shape[1] - 1, len(linear_map))
    layer.load_state_dict({"weight": linear_map[:, :-1].half(), "bias": linear_map[:, -1].half()})
    return layer


def fit_heads(model: RelationClassifier, fitter: HeadFitter) -> None:
    """Give each of the model's heads its weights."""
    shared = fitter.shared_senses(SENSE_REGRESSION)
    for task in model.config.tasks:
        name, head = task["name"], model.head(task["name"])
        task["subsenses"], sense_map = fitter.senses(name, HEADS[name].sense_weight, *shared)
        head.labels, head.subsenses = as_layer(fitter.labels(task, HEADS[name])), as_layer(sense_map)
        head.connectives = fitter.trained.head(name).connectives


def outputs_for(model: RelationClassifier, split: Split, task: str) -> tuple[Tensor, Tensor, Tensor]:
    """Return a head's probabilities, its senses' logits and the gold labels, from the encoder's kept output."""
    config, count = model.config, len(split.rows)
    if config.readout == "arguments":
        states, roles = split.pieces.flatten(0, 1), [ARG1, READOUT, ARG2]
    else:
        states, roles = split.pieces[:, 1, -config.encoder_config.hidden_size :], [READOUT]
    unused = torch.zeros(count, dtype=torch.long)
    pieces = {"window_pieces": torch.full((count,), len(roles)), "piece_roles": torch.tensor(roles * count)}
    depth = config.encoder_config.num_hidden_layers
    output = model(unused, unused, unused, **pieces, task=task, states=states, start_layer=depth)
    gold = torch.cat([model.targets(row, task)["labels"] for row in split.rows])
    return output.logits.softmax(1), output.sense_logits, gold


def scores_of(model: RelationClassifier, split: Split, task: str) -> dict[str, Any]:
    """Score one head's labels and senses, and give the log loss of its probabilities."""
    head, (probabilities, sense_logits, gold) = model.config.task(task), outputs_for(model, split, task)
    results: list[Prediction] = [
        {"sense": best_sense(head["labels"][label], head["subsenses"], logits)}
        for label, logits in zip(probabilities.argmax(1).tolist(), sense_logits.tolist(), strict=True)
    ]
    scores = score_with_intervals(probabilities, gold, head, [1] * len(gold)) | sense_scores(split.rows, results)
    return scores | {"log_loss": float(cross_entropy(probabilities.log(), gold[:, 0]))}


def opening_connectives(split: Split) -> Split:
    """Return the explicit relations whose connective opens the first span, and not the second."""
    is_chosen = [
        row["arg1"].lower().startswith(word) and not row["arg2"].lower().startswith(word)
        for row in split.rows
        for word in [row["connective"].lower().split()[0]]
    ]
    return Split([row for row, chosen in zip(split.rows, is_chosen, strict=True) if chosen], split.pieces[is_chosen])


def all_scores(model: RelationClassifier, splits: Mapping[str, Split]) -> dict[str, Any]:
    """Score each head on its own corpus, and some of them on others."""
    opening = opening_connectives(splits["explicit"])
    return {
        "own": {name: scores_of(model, split, name) for name, split in splits.items()},
        "first_head_on_discogem": scores_of(model, splits["discogem"], "gdtb"),
        "connective_in_the_first_span": {name: scores_of(model, opening, name) for name in ("explicit", "gdtb")},
    }


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--output", type=Path, default=VECTORS / "delta")
    parser.add_argument("--splits", nargs="+", default=["validation", "test"])
    args = parser.parse_args()
    trained = RelationClassifier.from_pretrained(args.run / "delta").eval()
    model = with_argument_readout(trained)
    data = {
        split: {task["name"]: encoded_split(model, task, split) for task in model.config.tasks}
        for split in dict.fromkeys(["train", "validation", *args.splits])
    }
    fit_heads(model, HeadFitter(model, trained, data["train"]))
    for task in model.config.tasks:
        probabilities, _, gold = outputs_for(model, data["validation"][task["name"]], task["name"])
        task["temperature"] = round(best_temperature(probabilities, gold, task["type"]), 4)

    run = json.loads((args.run / "metrics.json").read_text(encoding="utf-8"))["run"]
    metrics: dict[str, Any] = {"run": run | {"bundled": True}, "trained_heads": {}}
    for split in args.splits:
        scores = all_scores(model, data[split])
        metrics[split], metrics["trained_heads"][split] = scores.pop("own"), all_scores(trained, data[split])
        for name, found in scores.items():
            metrics.setdefault(name, {})[split] = found
    model.card = render_model_card(model.config, metrics, name="relations")
    above = {name: weight.half() for name, weight in model.state_dict().items() if not name.startswith("encoder.")}
    replace(Delta.read(args.run / "delta" / DELTA_FILE), weights=above).save(args.output, model)
    save_results("relations_bundled", metrics)


if __name__ == "__main__":
    main()
