"""Run by an installation's own Python: its server, client and scripted model hold a conversation."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import roost
from roost.client import Roost, Waiting
from roost.testing import Call, ScriptedModel

COMMAND = Path(sys.executable).with_name("roost")


def converse(client, model):
    starter = client.agents.find("Starter")
    version = client.agents.version(starter.id, starter.latest_version)
    clock = {"name": "clock", "url": "roost://starter", "default_policy": "require_approval"}
    config = {"model": version.config.model.model_dump(exclude_unset=True), "mcp": [clock]}
    client.agents.publish(starter.id, config, model_provider_id=version.model_provider_id)
    model.reply(Call("mcp__clock__current_time", {"timezone": "Asia/Tokyo"}))
    model.reply("Time for tea.")

    session = client.sessions.create(starter.id)
    waiting = session.run("What time is it in Tokyo?")
    assert isinstance(waiting, Waiting), waiting
    session.allow(waiting.approvals[0].call_id)

    assert str(session.wait()) == "Time for tea."
    assert "in Asia/Tokyo (UTC+0900)" in model.requests[-1].transcript[-1][1]


def main():
    assert Path(roost.__file__).is_relative_to(sys.prefix), roost.__file__
    made = subprocess.check_output([COMMAND, "admin", "bootstrap", "--email", "admin@example.com"])
    with (
        ScriptedModel() as model,
        subprocess.Popen(
            [COMMAND, "serve", "--port", "0", "--model-url", model.base_url("openai_chat")],
            env=os.environ | {"ROOST_MODEL_API_KEY": model.api_key},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
    ):
        try:
            lines = (re.search(r"Roost is ready at (\S+)", line) for line in server.stdout)
            url = next(filter(None, lines))[1]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as console:
                assert b"<script" in console.read()
            with Roost(url=url, api_key=json.loads(made)["api_key"]) as client:
                converse(client, model)
        finally:
            server.terminate()
    assert server.returncode == 0


if __name__ == "__main__":
    main()
