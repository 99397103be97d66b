"""What an agent can be granted on this server."""
