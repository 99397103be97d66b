"""The tools that Roost itself offers."""
