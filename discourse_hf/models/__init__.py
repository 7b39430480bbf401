"""Configs, models and pipelines. This folder is copied beside saved weights as remote code, so it stays flat and
imports only its own files and third parties."""
