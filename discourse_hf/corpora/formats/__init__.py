"""One parser per file format. Each takes text, and the name to show in its errors."""
