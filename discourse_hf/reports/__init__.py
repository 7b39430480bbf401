"""This package renders every HTML page and chart."""
