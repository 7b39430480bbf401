"""Tiny random encoders and made-up documents."""

import random

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from discourse_hf import DiscourseTagger, RelationClassifier

WORDS = {
    "event": ["storm", "crash", "vote", "strike"],
    "context": ["region", "market", "usually", "population"],
    "opinion": ["awful", "great", "unfair", "wise"],
}
FILLER = ["the", "a", "of", "city", "said", "on", "Monday", "people"]
ROLE = {"name": "role", "labels": list(WORDS)}
TOPICS = {"name": "topics", "labels": ["city", "said"], "type": "multilabel"}
SETTINGS = {"window_tokens": 48, "lstm_size": 8, "trainable_layers": 2}


def make_encoder(folder, model_type="roberta"):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    special = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "mask_token": "<mask>"}
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=list(special.values()), initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator([*FILLER, *(word for words in WORDS.values() for word in words)], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **special)
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 48}
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    extra = {"hidden_dropout_prob": 0.0}
    if model_type == "modernbert":
        extra = {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2}
    if model_type == "distilbert":
        extra = {"hidden_dim": 48}
    if model_type in ("albert", "electra"):
        extra["embedding_size"] = 16
    if model_type == "deberta-v2":
        extra |= {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}
    config = AutoConfig.for_model(
        model_type, max_position_embeddings=514, initializer_range=0.1, **sizes, **ids, **extra
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def make_tagger(encoder, **settings):
    torch.manual_seed(0)
    return DiscourseTagger.from_encoder(encoder, tasks=[ROLE, TOPICS], **{**SETTINGS, **settings})


def make_documents(count, seed=0, task="role"):
    """A sentence's role is given away by one of its words, and its topics are the words that it contains."""
    generator, documents = random.Random(seed), []
    for number in range(count):
        roles = generator.choices(list(WORDS), k=generator.randint(1, 7))
        words = [[*generator.choices(FILLER, k=generator.randint(1, 4)), generator.choice(WORDS[r])] for r in roles]
        topics = [[topic for topic in TOPICS["labels"] if topic in sentence] for sentence in words]
        documents.append(
            {
                "id": f"{seed}-{number}",
                "headline": "the city" if number % 3 else "",
                "sentences": [" ".join(sentence) + "." for sentence in words],
                "labels": [[role] for role in roles] if task == "role" else topics,
            }
        )
    return documents


RELATION = {"name": "relation", "labels": list(WORDS), "connectives": ["on", "of"], "subsenses": ["a.x", "a.y"]}
RELATION_SIZES = {"latent_size": 8, "lstm_size": 8, "filters": 4, "mlp_size": 16, "argument_tokens": 12}
EVERYTHING = {
    "vae": "tokens",
    "reanchoring": True,
    "interactive_attention": True,
    "connective_weight": 0.5,
    "hierarchy_weight": 0.5,
}


def make_classifier(encoder, **settings):
    torch.manual_seed(0)
    return RelationClassifier.from_encoder(encoder, tasks=[RELATION], **{**RELATION_SIZES, **settings})


def make_pairs(count, seed=0):
    """The relation is given away by a word of the second argument."""
    generator = random.Random(seed)
    return [
        {
            "arg1": " ".join(generator.choices(FILLER, k=generator.randint(1, 5))),
            "arg2": f"{generator.choice(WORDS[label])} {generator.choice(FILLER)}",
            "labels": [label],
            "connective": generator.choice(["on", "of", "rare"]),
            "senses": [generator.choice(["A.x.1", "A.y"])],
        }
        for label in generator.choices(list(WORDS), k=count)
    ]
