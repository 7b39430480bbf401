"""Builders for corpora that users make: tables, exports of annotation tools, and Hub datasets."""
