"""The manual's list of corpora is generated from the docstrings of the builders and their options."""

import dataclasses
import re

import pytest

from discourse_hf.corpora.catalogue import BUILDERS


@pytest.mark.parametrize("name", BUILDERS)
def test_every_corpus_and_each_of_its_options_is_described(name):
    builder = BUILDERS[name]
    assert builder.__doc__
    docstrings = "\n".join(base.__doc__ or "" for base in builder.options_class.__mro__)
    described = set(re.findall(r"^\s+(\w+): \S", docstrings, re.MULTILINE))
    assert {field.name for field in dataclasses.fields(builder.options_class)} <= described
