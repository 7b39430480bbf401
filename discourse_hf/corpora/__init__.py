"""Corpus files to `datasets` datasets. Nothing here knows of torch."""
