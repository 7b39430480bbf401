"""From tagged articles to samples to check, shares and their report. Nothing here imports torch.

`sampling.py` and `counting.py` are the two commands. `drawing/` serves the first and `estimating/` the second, and the
modules beside them serve both.
"""
