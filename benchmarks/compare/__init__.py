"""Roost beside other agent servers: one mock model, the same workloads, and rounds that take turns.

A server is a module that yields a `Contender`, and a workload is a function that measures one round. Each has
a line in `plan`. What the figures should be is in `targets`.
"""
