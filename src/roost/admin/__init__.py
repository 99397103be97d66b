"""Backing up, restoring and checking a deployment, from outside its server."""
