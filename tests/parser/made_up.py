"""Made-up texts with relations that a tiny parser can learn, as rows and in the PDTB's standoff layout."""

import random

import torch

from discourse_hf import DiscourseParser
from discourse_hf.models.sense_hierarchy import SENSES

REASON, RESULT = "contingency.cause.reason", "contingency.cause.result"
CONCESSION, GOAL = "comparison.concession.arg1-as-denier", "contingency.purpose.arg2-as-goal"
CONTRAST, CONJUNCTION = "comparison.contrast", "expansion.conjunction"
TASK = {"name": "relations", "labels": list(SENSES)}
SETTINGS = {"word_size": 32, "reader_size": 16, "window_tokens": 64, "dropout": 0.0, "classifier": "none"}
# Each is a list of pieces with the part of the relation that they are, and the relation's sense.
_PATTERNS = [
    ([("{a}", "arg1"), (" ", ""), ("because", "connective"), (" ", ""), ("{b}.", "arg2")], REASON),
    ([("{a},", "arg1"), (" ", ""), ("so", "connective"), (" ", ""), ("{b}.", "arg2")], RESULT),
    ([("Although", "connective"), (" ", ""), ("{b},", "arg2"), (" ", ""), ("{a}.", "arg1")], CONCESSION),
    ([("{a}.", "arg1"), (" ", ""), ("However", "connective"), (", ", ""), ("{b}.", "arg2")], CONTRAST),
    ([("{a}", "arg1"), (" ", ""), ("to {b}.", "arg2")], GOAL),
    ([("{a}.", "arg1"), (" ", ""), ("Great {b}.", "arg2")], CONJUNCTION),
]
_SUBJECTS, _VERBS = ["People", "Monday people", "The city", "The market"], ["vote", "strike", "crash", "said"]


def make_parser(encoder, **settings):
    torch.manual_seed(0)
    return DiscourseParser.from_encoder(encoder, tasks=[TASK], **{**SETTINGS, **settings})


def make_texts(count, seed=0):
    generator, rows = random.Random(seed), []
    for number in range(count):
        text, relations, labels = "", [], []
        for pieces, sense in generator.choices(_PATTERNS, k=generator.randint(2, 4)):
            a, b = (f"{generator.choice(_SUBJECTS)} {generator.choice(_VERBS)}" for _ in range(2))
            spans = {"connective": [], "arg1": [], "arg2": [], "": []}
            for piece, part in pieces:
                written = piece.format(a=a, b=b.lower())
                spans[part].append([len(text), len(text) + len(written)])
                text += written
            del spans[""]
            text += generator.choice([" ", " ", "\n\n"])
            relations.append({"type": "explicit" if spans["connective"] else "implicit", **spans})
            labels.append([sense])
        rows.append({"id": f"{seed}-{number}", "text": text, "relations": relations, "labels": labels})
    return rows


def standoff_line(kind, sense, connective=(), arg1=(), arg2=(), adjudication=""):
    columns = [""] * 34
    columns[0], columns[8], columns[27] = kind, sense, adjudication
    for index, spans in ((1, connective), (14, arg1), (20, arg2)):
        columns[index] = ";".join(f"{start}..{end}" for start, end in spans)
    return "|".join(columns) + "\n"


def write_document(folder, name, text, lines, section="01"):
    for layer, content in (("raw", text), ("gold", "".join(lines))):
        (folder / layer / section).mkdir(parents=True, exist_ok=True)
        (folder / layer / section / name).write_bytes(content.encode())


def write_standoff(folder, rows):
    for row in rows:
        lines = [
            standoff_line(one["type"].title(), senses[0].title(), one["connective"], one["arg1"], one["arg2"])
            for one, senses in zip(row["relations"], row["labels"], strict=True)
        ]
        write_document(folder, f"text_{row['id']}", row["text"], lines)
    return folder
