"""The bundled tagger, and the compact format in which it is stored."""
