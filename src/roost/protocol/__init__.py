"""Wire types: what the API sends and accepts."""
