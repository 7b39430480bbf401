"""This package holds the result table, its exports and their reader, and the samples that people have checked."""
