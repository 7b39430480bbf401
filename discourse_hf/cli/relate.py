"""`discourse-hf relate`."""

import sys
import tempfile
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Annotated

import typer

from . import input_options as reading
from .model_options import Device, Model, Precision, Task
from .tables import counted


def relate(
    inputs: reading.Inputs = None,
    model: Model = None,
    output: reading.Output = None,
    output_format: Annotated[
        str | None, typer.Option("--format", help="jsonl or csv. Default: by the output's name.")
    ] = None,
    task: Task = None,
    overwrite: reading.Overwrite = False,
    arg1_column: Annotated[str, typer.Option(help="The column with each pair's first span.")] = "arg1",
    arg2_column: Annotated[str, typer.Option(help="The column with the second.")] = "arg2",
    id_column: reading.IdColumn = None,
    text_column: reading.TextColumn = None,
    keep: reading.Keep = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    input_format: reading.InputFormat = None,
    splitter: reading.SplitterName = "english",
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Classify the relation in each pair of a table, or between each two neighbouring sentences of your articles."""
    from tqdm import tqdm

    from ..inference.output import Destination, encode
    from ..inference.relations import PAIR_WRITERS, read_pairs
    from ..inference.splitters import find_splitter
    from ..reading.columns import ColumnChoice
    from ..reading.inputs import find_inputs
    from ..reading.stream import ReadOptions
    from ..reading.tables.records import BadRecord

    if not inputs and sys.stdin.isatty():
        raise ValueError("name the pairs or the articles: discourse-hf relate pairs.csv")
    destination = Destination(path=output, format=output_format or (None if output else "jsonl"), overwrite=overwrite)
    destination.check()
    if destination.writer_class() not in PAIR_WRITERS:
        raise ValueError("relate writes JSON Lines or CSV. End the output's name in .jsonl or .csv.")
    columns = ColumnChoice(id=id_column, text=text_column, keep=reading.column_list(keep))
    options = ReadOptions(columns=columns, encoding=encoding, sheet=sheet)

    with tempfile.TemporaryDirectory() as scratch:
        files = find_inputs(inputs or ["-"], scratch=Path(scratch), input_format=input_format, output=output)
        read = partial(read_pairs, files, (arg1_column, arg2_column), options, find_splitter(splitter))
        total = bad = 0
        for item in read():
            if isinstance(item, BadRecord):
                print(f"bad record: {item}", file=sys.stderr)
            total, bad = total + 1, bad + isinstance(item, BadRecord)

        from ..inference.runtime import open_relation_classifier

        classifier = open_relation_classifier(model, device=device)
        writer = PAIR_WRITERS[destination.writer_class()](classifier.config.task(task), columns.keep)
        pairs, copies = tee(item for item in read() if not isinstance(item, BadRecord))
        results = classifier.predict(copies, task=task, precision=precision)
        with destination.open(writer, {}, []) as (stream, _):
            for pair, result in zip(tqdm(pairs, total=total - bad, unit="pair", delay=2), results, strict=True):
                stream.write(encode(writer.pair(pair, result)))
    left_out = f" Left out {counted(bad, 'bad record')}." * bool(bad)
    print(f"Classified {counted(total - bad, 'pair')}.{left_out}", file=sys.stderr)
    raise typer.Exit(1 if bad else 0)
