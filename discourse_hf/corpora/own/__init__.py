"""This package builds the corpora that users make, from tables, exports of annotation tools and Hub datasets."""
