"""This package has one builder for each published corpus."""
