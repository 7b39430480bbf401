"""Runs the code blocks of a page of the manual from top to bottom, in this process. CONTRIBUTING.md has the rules."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from markdown_it import MarkdownIt

from ..processes import ROOT

NOT_TESTED = "<!-- not tested: "
# The tiny encoders have nothing to gain from a longer training.
ONE_EPOCH = ("--num_train_epochs", "1")


def blocks_of(markdown):
    """Yield the language and the content of each block that is to be tested, with the paragraph before it."""
    before = ""
    for token in MarkdownIt().parse(markdown):
        if token.type == "fence":
            if not before.startswith(NOT_TESTED):
                yield token.info, token.content, before
            before = ""
        elif token.type in ("inline", "html_block"):
            before = token.content


def comparable_lines(text):
    """Return the lines without their spacing, and without decimal numbers, which vary with the processor."""
    return [" ".join(re.sub(r"\d+\.\d+", "#", line).split()) for line in text.splitlines()]


def assert_printed(shown, printed):
    """Check that the shown lines were printed in that order. A line that ends in three dots may go on."""
    remaining = iter(comparable_lines(printed))
    for line in comparable_lines(shown):
        matches = (one.startswith(line[:-3]) if line.endswith("...") else one == line for one in remaining)
        assert any(matches), f"The page shows {line!r}, but the output was:\n{printed}"


class PageRunner:
    """`replacements` maps what a page says, such as an encoder's name, to its stand-in."""

    def __init__(self, cli, capfd, replacements):
        self.cli, self.capfd, self.replacements = cli, capfd, replacements
        self.variables = {}

    def with_stand_ins(self, text):
        for real, stand_in in self.replacements.items():
            text = text.replace(real, stand_in)
        return text

    def run(self, page):
        """Run a page, and return all that it printed on standard output."""
        printed = []
        for language, content, before in blocks_of(self.with_stand_ins((ROOT / page).read_text(encoding="utf-8"))):
            if language == "bash":
                printed.append("".join(map(self.run_command, content.replace("\\\n", "").splitlines())))
            elif language == "python":
                exec(content, self.variables)
                printed.append(self.capfd.readouterr().out)
            elif language == "yaml":
                Path(re.search(r"as\s`(\S+)`:$", before)[1]).write_text(content, encoding="utf-8")
            else:
                assert language == "text", f"{page} has a block of {language!r}, which cannot be run."
                assert_printed(content, printed[-1])
        return "".join(printed)

    def run_command(self, line):
        """Run one line of a shell, and return its standard output. A launcher's processes become this one."""
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                os.chdir(folder)
            case ["discourse-hf", command, *arguments]:
                shortened = ONE_EPOCH if command in ("train", "distil", "search") else ()
                status, output, errors = self.cli(command, *arguments, *shortened)
                assert status == 0, f"{line}\n{errors}"
                return output
            case ["accelerate", "launch", *words] if "-m" in words:
                assert words[words.index("-m") + 1] == "discourse_hf"
                return self.run_command(shlex.join(["discourse-hf", *words[words.index("-m") + 2 :]]))
            case ["accelerate", "launch", script, *arguments]:
                self.run_script(script, [*arguments, *ONE_EPOCH])
            case ["python", script, *arguments]:
                self.run_script(script, arguments)
            case _:
                subprocess.run(["bash", "-c", line], check=True)
        return self.capfd.readouterr().out

    def run_script(self, script, arguments):
        with patch.object(sys, "argv", [script, *arguments]):
            try:
                runpy.run_path(script, run_name="__main__")
            except SystemExit as end:
                if end.code:
                    raise AssertionError(f"{script} failed: {end.code}\n{self.capfd.readouterr().err}") from end
