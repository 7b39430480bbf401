"""Readers of files that hold running text."""
