"""This package writes model cards and dataset cards, exports corpora, and publishes folders on the Hub."""
