"""This package holds the configs, the models and the pipelines.

The folder is copied beside saved weights as remote code. It therefore stays flat, and imports only its own files and
third parties.
"""
