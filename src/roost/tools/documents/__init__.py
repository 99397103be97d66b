"""Reads a file as a person sees it. A child process imports parts of this, so this file imports nothing."""
