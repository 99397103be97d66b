"""The time and memory that reading a large document takes, beside markitdown. It needs Linux."""
