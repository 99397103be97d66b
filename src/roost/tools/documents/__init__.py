"""Reads files for a model. Child processes import parts of this package, so this file imports nothing."""
