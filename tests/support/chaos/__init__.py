"""The chaos run: busy sessions on real processes that are killed again and again.

`deployment` kills and starts one server, and `nodes` the parts of a cluster. `people` and `outside` are the
workload, and note in `ledger` what they saw. `checks` holds that against the logs. `run` times the kills.
"""
