"""This package runs one recipe many times, to search for task weights or to sweep any other key."""
