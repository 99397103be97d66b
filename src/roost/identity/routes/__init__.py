"""The routes for people, workspaces, API keys, signing in and the audit log."""
