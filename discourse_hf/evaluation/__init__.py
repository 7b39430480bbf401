"""This package scores models, computes intervals and agreement, and analyses finished runs."""
