"""Model providers, an adapter for each format, and the embedded model."""
