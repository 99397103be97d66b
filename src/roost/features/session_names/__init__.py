"""The tool with which an agent names its session."""
