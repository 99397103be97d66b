"""People, workspaces, API keys, tokens, logins, single sign-on and the audit log."""
