"""Measurements of a real server. docs/performance.md has the commands and the figures."""

import sys
from pathlib import Path

# The benchmarks start and drive Roost with the tests' own server and client.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
