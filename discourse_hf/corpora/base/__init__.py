"""This package holds the base classes of the corpus builders, and downloads corpora."""
