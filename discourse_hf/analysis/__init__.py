"""This package draws samples from tagged articles, and estimates the shares of labels. It does not import torch.

`sampling.py` defines `sample`, and `counting.py` defines `shares`. `drawing/` is about how a sample is drawn, and
`estimating/` about what follows from a checked one. The other modules serve both subjects.
"""
