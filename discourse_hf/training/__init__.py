"""This package trains models: it reads recipes, plans a run, samples the tasks, and scores and saves the result."""
