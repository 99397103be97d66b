"""What a workspace holds besides sessions: members, keys, providers, agents and usage."""
