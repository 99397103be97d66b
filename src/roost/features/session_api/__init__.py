"""The API's own routes for sessions, their events, runs and tokens."""
