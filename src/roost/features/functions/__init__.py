"""Functions: packages of tools that work on a session's volume."""
