"""What labels mean, and how annotations of spans become labels of sentences."""
