"""What every run needs of its machine: safe writing, processes and threads, and the terminal."""
