"""The routes for model providers and the embedded model."""
