"""The broker, through which every tool is listed and called, and the tools that no feature owns."""
