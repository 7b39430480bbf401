"""Readers of tables. Each gives the same records."""
