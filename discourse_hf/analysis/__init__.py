"""From tagged articles to samples to check, shares and their report. Nothing here imports torch."""
