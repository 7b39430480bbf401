"""This package draws a sample, writes it for a coder, and reconstructs how a checked sample was drawn."""
