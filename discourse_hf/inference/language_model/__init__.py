"""Labelling sentences by a codebook, with a language model behind a chat API."""
