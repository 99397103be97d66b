"""Performs the steps that the engine decides on: model calls and tool calls."""
