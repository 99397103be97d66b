"""Exporting a session's log, and the requests that its model was sent."""
