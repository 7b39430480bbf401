"""This package labels people's articles and pairs in bulk, and writes the results."""
