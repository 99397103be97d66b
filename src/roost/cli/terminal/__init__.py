"""Showing things to a person, and asking them. Whatever others wrote passes through `inert`."""
