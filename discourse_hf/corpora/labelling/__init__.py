"""This package defines what labels mean, and turns annotations of spans into labels of sentences."""
