"""This package finds the articles in users' files, for `tag`, `relate` and the unlabelled corpora."""
