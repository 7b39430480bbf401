"""Reading people's articles, tagging them in bulk, and writing the results."""
