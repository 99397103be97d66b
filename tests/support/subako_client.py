"""Run by scripts/check-subako, in a venv that has Subako's Python client and nothing of Roost."""

import asyncio
import json
import sys

import subako
from pydantic import BaseModel, ValidationError


class FormArguments(BaseModel):
    text: str


async def open_form(arguments, _call):
    return f"Opened with {arguments.text}."


async def converse(client, model_url, model_key):
    provider = await client.model_providers.create(
        subako.CreateWorkspaceModelProviderBody(
            format="anthropic", display_name="Scripted", base_url=model_url, api_key=model_key
        )
    )
    agent = await client.agents.create(subako.CreateAgentBody(name="Support"))
    version = subako.PublishAgentVersionBody(
        model_provider_id=provider.id,
        model={"format": "anthropic", "model": "claude-sonnet-4-5", "max_tokens": 1024},
        mcp=[{"name": "clock", "url": "roost://starter", "default_policy": "require_approval"}],
    )
    await client.agents.publish_version(agent.id, version)
    created = await client.sessions.create(subako.CreateSessionBody(agent_id=agent.id))

    async with client.sessions.connect(created.id) as session:
        web = session.create_tool_client("web")
        web.add_tool(
            "open_form", subako.Tool(description="Opens.", parameters=FormArguments, execute=open_form)
        )
        await web.ready()
        await session.send("Open the form, and tell me the time.")
        async for event in session:
            if isinstance(event, subako.ApprovalRequestedEvent):
                allow = subako.AllowApprovalDecisionForm(decision="allow")
                await client.sessions.resolve_approval(
                    created.id, event.call_id, subako.ApprovalDecisionForm(allow)
                )
            elif isinstance(event, subako.RunCompletedEvent | subako.RunFailedEvent):
                break
        form, clock = (call for message in session.transcript for call in message.tool_calls)
        assert form.result.content[0].data.text == "Opened with Hello.", form
        assert (clock.approval, "Asia/Tokyo" in clock.result.content[0].data.text) == ("allowed", True), clock
        assert session.transcript[-1].message.content[0].data.text == "Time for tea."
    print("passed   a conversation with an app tool and an approval")
    for resource in ("agents", "sessions", "model_providers", "vaults", "skills"):
        await getattr(client, resource).list()
    await client.agents.list_versions(agent.id)
    print("passed   the lists of what it has made")


async def survey(client, sessions):
    reads = {f"a log with {what}": client.sessions.list_events(each) for what, each in sessions.items()}
    reads["providers, with one for openai_chat"] = client.model_providers.list()
    for what, read in reads.items():
        try:
            await read
            print(f"reads    {what}")
        except (ValidationError, subako.SubakoError):
            print(f"rejects  {what}")


async def main(task, url, key, **given):
    async with subako.SubakoClient(base_url=url, api_key=key) as client:
        await {"converse": converse, "survey": survey}[task](client, **given)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], **json.load(sys.stdin)))
