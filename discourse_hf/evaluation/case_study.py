"""This module repeats the case study in section 6.4 of Dou et al., on similar pairs with different relations."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import combinations

import torch
from torch import Tensor

from ..models.base import DiscourseModel
from ..models.rows import Row, as_pair


def similar_groups(embeddings: Tensor, senses: Sequence[set[str]], count: int) -> list[tuple[int, int]]:
    """Find pairs of arguments that are similar but share no sense, and return the `count` closest matches.

    Each match is two row indices, and similarity is the cosine of their embeddings. The paper uses a threshold instead
    of a count, but does not state it, and each model's cosines have their own scale.
    """
    unit = torch.nn.functional.normalize(embeddings, dim=-1)
    cosines = (unit @ unit.T).tolist()
    groups = ((a, b) for a, b in combinations(range(len(senses)), 2) if senses[a].isdisjoint(senses[b]))
    return nlargest(count, groups, key=lambda group: cosines[group[0]][group[1]])


def case_study(plain: DiscourseModel, reanchored: DiscourseModel, rows: Sequence[Row], count: int) -> dict[str, int]:
    """Count the groups of two similar pairs that re-anchoring corrects (`saved`) and makes wrong (`spoiled`).

    A group is wrong if either of its pairs is. Similarity is measured on the pair embeddings of the plain VAE model.
    The paper counts only the corrected groups.
    """
    senses = [set(as_pair(row)["labels"]) for row in rows]
    before, after = plain.predict(list(rows), embeddings=True), reanchored.predict(list(rows))
    groups = similar_groups(torch.tensor([result["embedding"] for result in before]), senses, count)
    right = [
        tuple(all(results[i]["label"] in senses[i] for i in group) for results in (before, after)) for group in groups
    ]
    return {
        "groups": len(groups),
        "wrong_with_plain_vae": sum(not was for was, _ in right),
        "saved": right.count((False, True)),
        "spoiled": right.count((True, False)),
    }
