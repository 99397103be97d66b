"""A simulation of sessions, in which Hypothesis decides what happens next.

machine      the moves. A new one is a rule there, and usually a method of `World`
invariants   what must hold after every commit, each a function of the world
             `approvals`, `rewind`, `budgets` and `search` add what the manual promises of those
world        people, apps and time, and the order in which things reach the servers
story        one session's committed rows, read with none of the engine's code
node         a server, wired by `roost.app`, on a loop and a database that move only when told
provider     the model, and `tools` the MCP server: they answer only when told
"""
