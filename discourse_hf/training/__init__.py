"""Recipes, task sampling, the frozen-layer cache and the trainer."""
