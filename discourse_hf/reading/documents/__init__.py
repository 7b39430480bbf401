"""This package reads files that hold running text."""
