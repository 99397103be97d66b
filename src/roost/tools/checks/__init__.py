"""Schemas and conditions from outside, which are evaluated in child processes."""
