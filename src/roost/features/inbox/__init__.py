"""The inbox of what waits for a person, and allowances."""
