"""The bundled models, and the compact formats in which they are stored."""
