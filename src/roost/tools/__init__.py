"""The broker, and one module or package per source of tools."""
