"""The tagger as one would first write it: fp32, the stock encoder, one padded article at a time."""

from typing import Any

from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

ENCODER = "FacebookAI/roberta-base"


class StraightforwardTagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self.encoder = AutoModel.from_pretrained(ENCODER, add_pooling_layer=False).requires_grad_(False)
        self.encoder.encoder.layer[-2:].requires_grad_(True)
        self.lstm = nn.LSTM(768, 256, bidirectional=True)
        self.head = nn.Linear(512, 9)

    def forward(self, row: dict[str, Any]) -> Tensor:
        batch = self.tokenizer([row["headline"], *row["sentences"]], padding=True, truncation=True, return_tensors="pt")
        states = self.encoder(**batch).last_hidden_state
        ends = states[range(len(states)), batch["attention_mask"].sum(1) - 1]
        return self.head(self.lstm(ends)[0][1:])
