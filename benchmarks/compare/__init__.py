"""Roost beside other agent servers: one mock model, one workload, and rounds that take turns.

A server is a module that yields a `Contender`, and a line in `__main__`. A workload is a function in
`workloads`.
"""
