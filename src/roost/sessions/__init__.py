"""Commands and queries of sessions. They need no HTTP request."""
