"""This package has one parser for each file format. Each takes text, and the name to show in its errors."""
