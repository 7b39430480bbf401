"""What `sample` needs beside the draw: its sources, its picks for training, its forecast and its files."""
