"""This package implements distillation: teachers label text once, and a student learns from their probabilities."""
