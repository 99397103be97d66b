"""Commands that use a running server, through `roost.client`."""
