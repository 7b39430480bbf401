"""This module holds the tagger's heads, from appendix F.2.1 of Spangher et al.

Each head is one linear map, and a way to read its outputs. The CRF is a linear chain, which gives marginals and accepts
partly labelled documents. `transitions[i, j]` scores label j after label i. Its last row and its last column stand for
the document's start and end.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, one_hot
from torch.nn.utils.rnn import pad_sequence

from .losses import IGNORE, binary_cross_entropy, label_cells, task_loss
from .task import Task

# This score is finite, so that gradients stay finite too.
_RULED_OUT = -1e4


def _messages(documents: list[Tensor], transitions: Tensor) -> list[Tensor]:
    """Run the forward algorithm: for each sentence and label, return the log-sum of the paths that lead to it."""
    padded = pad_sequence(documents)
    messages = [transitions[-1, :-1].expand_as(padded[0])]
    for emissions in padded[:-1]:
        messages.append(((messages[-1] + emissions)[:, :, None] + transitions[:-1, :-1]).logsumexp(1))
    return [rows[: len(document)] for rows, document in zip(torch.stack(messages, 1), documents, strict=True)]


def _documents(emissions: Tensor, counts: list[int]) -> list[Tensor]:
    """Split the emissions into those of each document that has sentences."""
    # Without the log-softmax, the messages would grow with a document's length and use up the digits of fp32.
    return [document for document in emissions.log_softmax(-1).split(counts) if len(document)]


def log_marginals(emissions: Tensor, counts: list[int], transitions: Tensor) -> Tensor:
    """Return each label's log-probability over all labellings of its document, as (sentences, labels)."""
    if not (documents := _documents(emissions, counts)):
        return emissions
    before = _messages(documents, transitions)
    after = [rows.flip(0) for rows in _messages([document.flip(0) for document in documents], transitions.T)]
    return (torch.cat(before) + torch.cat(documents) + torch.cat(after)).log_softmax(-1)


def crf_loss(emissions: Tensor, labels: Tensor, counts: list[int], transitions: Tensor) -> Tensor:
    """Return the negative log-likelihood of the labellings that agree with `labels`, per annotated sentence."""
    if not (free := _documents(emissions, counts)):
        return emissions.sum()
    known = labels != IGNORE
    penalties = (_RULED_OUT * (1 - one_hot(labels.clamp(min=0), emissions.shape[-1]))).where(known[:, None], 0)
    agreeing = list((torch.cat(free) + penalties).split([len(document) for document in free]))
    both = [*free, *agreeing]
    last = [rows[-1] + document[-1] for rows, document in zip(_messages(both, transitions), both, strict=True)]
    everything, agreed = (torch.stack(last) + transitions[:-1, -1]).logsumexp(-1).chunk(2)
    return (everything - agreed).sum() / known.sum().clamp(min=1)


class LinearHead(nn.Linear):
    """The plain head, and the base class of the others.

    In its methods, `outputs` is what calling the head gives, and `counts` is each document's number of sentences.
    """

    def __init__(self, width: int, task: Task, extra_outputs: int = 0) -> None:
        super().__init__(width, len(task["labels"]) + extra_outputs)

    def logits(self, outputs: Tensor, counts: list[int]) -> Tensor:
        """Turn the head's outputs into the logits of its labels."""
        return outputs

    def loss(self, outputs: Tensor, labels: Tensor, counts: list[int], task: Task, smoothing: float) -> Tensor:
        """Return the mean loss over the annotated sentences."""
        return task_loss(task, self.logits(outputs, counts), labels, smoothing)


class CrfHead(LinearHead):
    """A linear-chain CRF over a document's sentences."""

    def __init__(self, width: int, task: Task) -> None:
        super().__init__(width, task)
        self.transitions = nn.Parameter(torch.zeros(self.out_features + 1, self.out_features + 1))

    def logits(self, outputs: Tensor, counts: list[int]) -> Tensor:
        return log_marginals(outputs, counts, self.transitions.float())

    def loss(self, outputs: Tensor, labels: Tensor, counts: list[int], task: Task, smoothing: float) -> Tensor:
        return crf_loss(outputs, labels, counts, self.transitions.float())


class HierarchyHead(LinearHead):
    """A head that predicts a cluster of labels, and then a label within that cluster.

    Each of the two levels has a softmax. A label's probability is the product of the two, so its cross-entropy is the
    sum of theirs.
    """

    def __init__(self, width: int, task: Task) -> None:
        listed = {label for cluster in task["clusters"] for label in cluster}
        clusters = [*task["clusters"], *([label] for label in task["labels"] if label not in listed)]
        super().__init__(width, task, len(clusters))
        owners = {label: index for index, cluster in enumerate(clusters) for label in cluster}
        self.cluster_of = [owners[label] for label in task["labels"]]

    def levels(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the labels' outputs, the clusters' outputs, and each label's cluster."""
        count = len(self.cluster_of)
        return outputs[:, :count], outputs[:, count:], torch.tensor(self.cluster_of, device=outputs.device)

    def logits(self, outputs: Tensor, counts: list[int]) -> Tensor:
        labels, clusters, owner = self.levels(outputs)
        siblings = labels[:, None].masked_fill(owner[:, None] != owner, -torch.inf).logsumexp(-1)
        return clusters.log_softmax(-1)[:, owner] + labels - siblings


class FlatHierarchyHead(HierarchyHead):
    """A head that treats the labels and the clusters as one multilabel task.

    A label's score is its probability times that of its cluster.
    """

    def logits(self, outputs: Tensor, counts: list[int]) -> Tensor:
        labels, clusters, owner = self.levels(outputs)
        return logsigmoid(labels) + logsigmoid(clusters)[:, owner]

    def loss(self, outputs: Tensor, labels: Tensor, counts: list[int], task: Task, smoothing: float) -> Tensor:
        _, clusters, owner = self.levels(outputs)
        owners = owner[labels.clamp(min=0)].where(labels != IGNORE, IGNORE)
        targets = torch.cat([label_cells(labels, len(owner)), label_cells(owners, clusters.shape[1])], dim=-1)
        return binary_cross_entropy(outputs, targets, smoothing)


HEADS: dict[str, type[LinearHead]] = {
    "linear": LinearHead,
    "crf": CrfHead,
    "hierarchy": HierarchyHead,
    "flat_hierarchy": FlatHierarchyHead,
}
