"""This package holds what every run needs from its machine: safe writing, processes and threads, and the terminal."""
