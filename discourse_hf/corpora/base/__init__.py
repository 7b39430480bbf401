"""The builder classes, and downloads."""
