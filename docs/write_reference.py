"""Write the pages of the reference that are generated from the code.

python docs/write_reference.py
"""

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import typer
from typer.core import TyperArgument, TyperGroup, TyperOption

import discourse_hf
from discourse_hf.cli.main import app
from discourse_hf.corpora.base.builder import CorpusBuilder
from discourse_hf.corpora.catalogue import BUILDERS
from discourse_hf.models.collator import EncodedDocument, EncodedWindows
from discourse_hf.models.configuration import DiscourseConfig
from discourse_hf.models.result_types import Labels, ParsedRelation, Part, Prediction
from discourse_hf.models.task import Task
from discourse_hf.training.recipe import DistilRecipe, LowRank, Recipe, TaskRecipe

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- docs/write_reference.py generates this page from the code. Edit the code, and run that script. -->"

CONFIGS = {
    "a tagger": discourse_hf.DiscourseTaggerConfig,
    "a relation classifier": discourse_hf.RelationClassifierConfig,
    "a parser": discourse_hf.DiscourseParserConfig,
}
OWN_CORPORA = "Formats for your own labels"
SCHEMA_TITLES = {"documents": "Corpora of documents", "pairs": "Corpora of pairs", "parses": "Corpora for the parser"}
MODELS = ("DiscourseTagger", "RelationClassifier", "DiscourseParser")
TYPES = (Labels, Prediction, ParsedRelation, Part, Task, EncodedWindows, EncodedDocument)
# The methods that users call. The others serve transformers or the package itself.
MODEL_METHODS = ("from_pretrained", "from_encoder", "predict", "forward", "add_tasks", "save_pretrained", "push_to_hub")
METHODS = {
    **dict.fromkeys(MODELS, MODEL_METHODS),
    "LanguageModelTagger": ("tag", "dry_run"),
    "MultitaskTrainer": ("train", "evaluate", "score", "predict", "hyperparameter_search", "save_model", "push_to_hub"),
}

# A section of a Google-style docstring: its title, and the indented lines below it.
_SECTION = re.compile(r"^([A-Z]\w+):\n((?:    .*\n?|\n(?=    ))+)", re.MULTILINE)
_ENTRY = re.compile(r"^([*\w]+(?:, \w+)*): (.*(?:\n+    .*)*)", re.MULTILINE)
_SECTIONS_WITH_ENTRIES = ("Args", "Attributes", "Raises")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def key_table(descriptions: Mapping[str, str], what: str = "key") -> str:
    return table([what, "meaning"], ([f"`{name}`", text] for name, text in descriptions.items()))


def docstring_of(item: object) -> str:
    return inspect.cleandoc(item.__doc__ or "")


def described_entries(cls: type) -> dict[str, str]:
    """Return the entries under `Args:` or `Attributes:` in a class's own docstring."""
    sections = dict(_SECTION.findall(docstring_of(cls)))
    return dict(_ENTRY.findall(textwrap.dedent(sections.get("Args") or sections.get("Attributes", ""))))


def definition_of(item: Callable[..., object]) -> ast.ClassDef | ast.FunctionDef:
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(item))).body
    assert isinstance(definition, ast.ClassDef | ast.FunctionDef)
    return definition


def field_docstrings(cls: type) -> dict[str, str]:
    """Return the docstring that stands under each field of a dataclass, and of its bases."""
    return {
        ast.unparse(field.target): ast.literal_eval(following.value)
        for base in filter(dataclasses.is_dataclass, cls.__mro__)
        for field, following in pairwise(definition_of(base).body)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def commands_page() -> Iterator[str]:
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    yield "# Commands"
    yield "`discourse-hf COMMAND --help` prints the same text. `python -m discourse_hf` is the same program."
    summaries = ([f"[`{name}`](#{name})", one.get_short_help_str(200)] for name, one in group.commands.items())
    yield table(["command", "what it does"], summaries)
    for name, command in group.commands.items():
        arguments = [argument_name(one) for one in command.params if isinstance(one, TyperArgument)]
        yield f"## `{name}`"
        yield f"```\n{' '.join(['discourse-hf', name, *arguments, '[OPTIONS]'])}\n```"
        yield inspect.cleandoc(command.help or "")
        yield table(["argument or option", "meaning"], map(parameter_row, command.params))


def argument_name(argument: TyperArgument) -> str:
    return argument.metavar or str(argument.name).upper()


def parameter_row(parameter: TyperArgument | TyperOption) -> list[str]:
    if isinstance(parameter, TyperArgument):
        return [f"`{argument_name(parameter)}`", parameter.help or ""]
    value = "" if parameter.is_flag else f" {parameter.metavar or 'VALUE'}"
    meaning = parameter.help or ""
    if parameter.required:
        meaning += " This option is required."
    elif not parameter.is_flag and parameter.default not in (None, "") and "Default" not in meaning:
        meaning += f" Default: `{parameter.default}`."
    return [f"`{', '.join(parameter.opts)}{value}`", meaning]


def recipes_page() -> Iterator[str]:
    yield "# Recipe keys"
    yield (
        "A recipe is a YAML file that describes one training run. Only `tasks` is required.\n"
        "[How training works](training.md) explains how the run chooses the rest."
    )
    yield (
        "Every key can also be given on the command line, as in `--seed 1`, `--low_rank.rank 16` or\n"
        "`--tasks.gum_rst.weight 0`. Write a list there with commas, as in `--augmentations headline,lead`."
    )
    yield from ("## The top level", key_table(field_docstrings(Recipe)))
    for key, section in (("tasks", TaskRecipe), ("low_rank", LowRank), ("distil", DistilRecipe)):
        yield from (f"## `{key}`", docstring_of(section), key_table(field_docstrings(section)))
    yield from ("## `model`", "These keys are also arguments of `from_encoder` and `from_pretrained`.")
    yield from ("### For every model", key_table(described_entries(DiscourseConfig)))
    for kind, config in CONFIGS.items():
        yield from (f"### For {kind}", key_table(described_entries(config)))
    yield "## `training`"
    yield "Every argument of transformers' `TrainingArguments` is accepted. These are new, or have other defaults."
    arguments = discourse_hf.MultitaskArguments
    fields = {field.name: field for field in dataclasses.fields(arguments)}
    yield key_table({name: fields[name].metadata["help"] for name in inspect.get_annotations(arguments)})


def corpora_page() -> Iterator[str]:
    yield "# Corpora"
    yield (
        "Give a corpus's name to `corpus` in a recipe, to `discourse-hf corpus`, or to `load_corpus`.\n"
        "[Formats of training data](training-data.md) describes the formats for your own labels."
    )
    # Corpora that share options list them once, under the first corpus that has them.
    first_with: dict[type, str] = {}
    for title in (OWN_CORPORA, *SCHEMA_TITLES.values()):
        yield f"## {title}"
        for name, builder in BUILDERS.items():
            if section_title(builder) == title:
                yield from (f"### `{name}`", docstring_of(builder), corpus_facts(builder))
                yield from corpus_options(name, builder.options_class, first_with)


def section_title(builder: type[CorpusBuilder]) -> str:
    return OWN_CORPORA if ".own." in builder.__module__ else SCHEMA_TITLES[builder.schema]


def corpus_facts(builder: type[CorpusBuilder]) -> str:
    source = builder.provenance
    facts = [f"Files: {builder.layout}."]
    if source.homepage or source.licensed:
        title = f"[{source.title}]({source.homepage})" if source.homepage else source.title
        place = "They are downloaded, unless they are in" if source.downloads else "You bring them, for example in"
        facts[0] += f" {place} `$DISCOURSE_HF_DATA/{source.folder}`."
        facts += [f"Source: {title}. {source.credit}.", f"Terms: {source.terms}"]
    return "\n".join(f"- {fact}" for fact in facts)


def corpus_options(name: str, options_class: type, first_with: dict[type, str]) -> Iterator[str]:
    """Yield the table of a corpus's options, and point to the corpora whose tables have the rest."""
    fields = {field.name: field for field in dataclasses.fields(options_class)}
    rows, elsewhere = [], {}
    for base in options_class.__mro__:
        for option, meaning in described_entries(base).items():
            if (field := fields.pop(option, None)) is None:
                continue
            if (corpus := first_with.setdefault(base, name)) == name:
                rows.append([f"`{option}`", default_text(field.default), meaning])
            else:
                elsewhere.setdefault(corpus, []).append(f"`{option}`")
    if rows:
        yield table(["option", "default", "meaning"], rows)
    for corpus, options in elsewhere.items():
        yield f"It takes these options of [`{corpus}`](#{corpus}): {', '.join(options)}."


def default_text(value: object) -> str:
    if value in (None, "", dataclasses.MISSING):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def api_page() -> Iterator[str]:
    yield "# Python API"
    yield "These are the names that `discourse_hf` exports. Everything else in the package may change."
    names = list(dict.fromkeys([*MODELS, *discourse_hf.__all__]))
    yield ", ".join(f"[`{name}`](#{name.lower()})" for name in names)
    first_with: dict[object, str] = {}
    for name in names:
        item = getattr(discourse_hf, name)
        yield f"## `{name}`"
        if item in (*CONFIGS.values(), discourse_hf.MultitaskArguments):
            yield _SECTION.sub("", docstring_of(item)).strip()
            yield "[Recipe keys](recipes.md) describes each argument."
            continue
        function = item.__init__ if inspect.isclass(item) else item
        if function.__module__.startswith("discourse_hf") and name not in MODELS:
            yield signature(name, function)
        yield as_markdown(docstring_of(item))
        yield from methods(name, item, first_with)
    yield from ("## Types", "These describe what the functions above take and return. You need not import them.")
    for described in TYPES:
        yield from (f"### `{described.__name__}`", as_markdown(docstring_of(described)))


def methods(name: str, cls: type, first_with: dict[object, str]) -> Iterator[str]:
    """Yield a section for each method, and point to the class whose sections have the shared ones."""
    elsewhere: dict[str, list[str]] = {}
    for method in METHODS.get(name, ()):
        function = getattr(cls, method)
        function = inspect.unwrap(getattr(function, "__func__", function))
        if (owner := first_with.setdefault(function, name)) != name:
            elsewhere.setdefault(owner, []).append(f"`{method}`")
        elif function.__module__.startswith("discourse_hf"):
            yield from (f"### `{name}.{method}`", signature(method, function), as_markdown(docstring_of(function)))
    for owner, shared in elsewhere.items():
        yield f"It has these methods of [`{owner}`](#{owner.lower()}): {', '.join(shared)}."


def signature(name: str, function: Callable[..., object]) -> str:
    """Return a function's parameters with their defaults, as a code block."""
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name not in ("self", "cls")]
    plain = inspect.Signature([one.replace(annotation=one.empty) for one in parameters])
    # A default that is a function or a sentinel would print with its address.
    text = re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{plain}")
    return f"```\n{textwrap.fill(text, 100, subsequent_indent='    ')}\n```"


def as_markdown(docstring: str) -> str:
    """Convert the sections of a Google-style docstring to Markdown."""

    def convert(section: re.Match[str]) -> str:
        title, body = section[1], textwrap.dedent(section[2])
        if title in _SECTIONS_WITH_ENTRIES:
            what = {"Args": "argument", "Attributes": "attribute", "Raises": "raises"}[title]
            return key_table(dict(_ENTRY.findall(body)), what) + "\n"
        return f"**{title}:**\n\n{body}"

    return _SECTION.sub(convert, docstring).strip()


def pages() -> dict[Path, str]:
    """Return the text of each generated page."""
    writers = {"commands": commands_page, "recipes": recipes_page, "corpora": corpora_page, "api": api_page}
    return {
        REFERENCE / f"{name}.md": "\n\n".join([NOTICE, *filter(None, write())]) + "\n"
        for name, write in writers.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
