"""A file as a model reads it. Child processes import parts of this package, so this file stays empty."""
