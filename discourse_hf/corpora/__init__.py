"""This package turns corpus files into `datasets` datasets. It does not import torch."""
