"""Bibliographic exports, whose records are articles with the abstract as their text."""
