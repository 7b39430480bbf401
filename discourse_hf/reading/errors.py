"""The error that every corpus reader raises."""


class CorpusError(ValueError):
    """A corpus is missing, damaged or not in the expected format."""
