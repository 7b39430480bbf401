"""One builder for each published corpus."""
