"""One small process for each sandbox, which starts its commands and watches its limits.

It starts bubblewrap and then joins the new namespaces. Joining a PID namespace moves only later children, so
commands can neither see nor signal the agent, and it needs no Python in the sandbox's files.

It runs without site-packages, and can import nothing once it has joined: use a few light modules of the
standard library, at the top of the file.
"""
