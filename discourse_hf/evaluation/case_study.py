"""Section 6.4 of Dou et al.: similar pairs with different relations, before and after re-anchoring."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor


def similar_groups(embeddings: Tensor, senses: Sequence[set[str]], threshold: float) -> list[tuple[int, int]]:
    """Every two pairs whose cosine is above `threshold` and that share no relation."""
    unit = torch.nn.functional.normalize(embeddings, dim=-1)
    close = (unit @ unit.T > threshold).triu(1).nonzero().tolist()
    return [(first, second) for first, second in close if senses[first].isdisjoint(senses[second])]


def case_study(plain: Any, reanchored: Any, rows: Sequence[Mapping[str, Any]], threshold: float) -> dict[str, int]:
    """A group is wrong when either of its pairs is. Similarity is that of the plain VAE model's pair embeddings.

    The paper counts only the groups that re-anchoring saves; `spoiled` counts those that it newly gets wrong.
    """
    senses = [set(row["labels"]) for row in rows]
    before, after = plain.predict(list(rows), embeddings=True), reanchored.predict(list(rows))
    groups = similar_groups(torch.tensor([result["embedding"] for result in before]), senses, threshold)
    right = [
        tuple(all(results[i]["label"] in senses[i] for i in group) for results in (before, after)) for group in groups
    ]
    return {
        "groups": len(groups),
        "wrong_with_plain_vae": sum(not was for was, _ in right),
        "saved": right.count((False, True)),
        "spoiled": right.count((True, False)),
    }
