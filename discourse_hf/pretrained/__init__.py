"""This package holds the bundled models, the compact formats in which they are stored, and the code that loads them."""
