"""Publishes an example's agent on Starter's model, so that it runs with whichever one you set up."""

from collections.abc import Mapping
from uuid import UUID

from roost.client import NotFound, Roost, as_json


def publish(roost: Roost, name: str, config: Mapping[str, object]) -> UUID:
    starter = roost.agents.find("Starter")
    latest = roost.agents.version(starter.id, starter.latest_version)
    try:
        agent = roost.agents.find(name)
    except NotFound:
        agent = roost.agents.create(name=name)
    model = as_json(latest.config.model)
    roost.agents.publish(agent.id, {"model": model, **config}, model_provider_id=latest.model_provider_id)
    return agent.id
