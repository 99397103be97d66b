"""The starter agent."""
