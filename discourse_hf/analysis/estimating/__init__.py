"""From an archive and its checked samples to the findings of `shares`."""
