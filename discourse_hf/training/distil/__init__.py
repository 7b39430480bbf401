"""Distillation: teachers label unlabelled text once, and a student learns from their probabilities."""
