"""Section 6.4 of Dou et al.: similar pairs with different relations, before and after re-anchoring."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import combinations
from typing import Any

import torch
from torch import Tensor


def similar_groups(embeddings: Tensor, senses: Sequence[set[str]], count: int) -> list[tuple[int, int]]:
    """The `count` groups of two pairs with the highest cosine, among those that share no relation.

    The paper sets a threshold that it does not state, and each model's cosines have their own scale.
    """
    unit = torch.nn.functional.normalize(embeddings, dim=-1)
    cosines = (unit @ unit.T).tolist()
    groups = ((a, b) for a, b in combinations(range(len(senses)), 2) if senses[a].isdisjoint(senses[b]))
    return nlargest(count, groups, key=lambda group: cosines[group[0]][group[1]])


def case_study(plain: Any, reanchored: Any, rows: Sequence[Mapping[str, Any]], count: int) -> dict[str, int]:
    """A group is wrong when either of its pairs is. Similarity is that of the plain VAE model's pair embeddings.

    The paper counts only the groups that re-anchoring saves; `spoiled` counts those that it newly gets wrong.
    """
    senses = [set(row["labels"]) for row in rows]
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
