"""A log as people read it, in a terminal or in an export."""
