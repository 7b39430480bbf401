"""This package reads tables. Every format gives the same kind of records."""
