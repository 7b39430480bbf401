"""Finds the articles in the files that people have. `tag`, `relate` and the unlabelled corpora share it."""
