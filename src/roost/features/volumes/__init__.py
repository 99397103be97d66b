"""The Session Volume: files that a session's functions and its people share."""
