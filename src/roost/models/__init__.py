"""One adapter per model format, and the embedded model."""
