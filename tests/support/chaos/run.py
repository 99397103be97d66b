"""Sets the people to work, kills at seeded moments, lets everything settle, and checks."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp

from support.chaos import checks, outside
from support.chaos.ledger import ACTIVITIES, Ledger, Story
from support.chaos.people import People
from support.client import FORMATS, PATIENCE, grant

MOMENTS = (*ACTIVITIES, *ACTIVITIES, "recovery")


@dataclass
class Report:
    kills: int = 0
    hit: Counter = field(default_factory=Counter)  # kills, by what was under way
    totals: dict = field(default_factory=dict)
    violations: list = field(default_factory=list)


async def run(deployment, *, sessions, kills, seed, kill_secs=None, patience=PATIENCE, progress=None):
    """No kill begins after `kill_secs`. A run that is open `patience` seconds after the last is stuck."""
    ledger, report, enough = Ledger(), Report(), asyncio.Event()
    with outside.model(ledger, seed) as model, outside.shop(ledger, seed) as shop:
        created = await asyncio.to_thread(_create, deployment.client, model, shop, sessions)
        ledger.stories = {name: Story(name, session.path) for name, session in created.items()}
        async with _http(deployment) as http, asyncio.TaskGroup() as tasks:
            everyone = [People(deployment, http, ledger, story, seed) for story in ledger.stories.values()]
            writers = [tasks.create_task(people.write(enough)) for people in everyone]
            others = [tasks.create_task(job()) for each in everyone for job in (each.read, each.approve)]

            rng, clock = random.Random(seed), asyncio.get_running_loop().time
            began = clock()
            while report.kills < kills and (kill_secs is None or clock() - began < kill_secs):
                if not await _aim(ledger, rng, patience):
                    report.violations.append(f"stuck: work stood still after kill {report.kills}")
                    break
                report.hit.update(ledger.under_way())
                await deployment.strike()
                report.kills += 1
                if progress:
                    progress(report.kills)

            enough.set()
            await asyncio.wait(writers, timeout=patience)
            for task in writers + others:
                task.cancel()
        logs = {name: await asyncio.to_thread(session.events) for name, session in created.items()}
    report.violations += checks.violations(ledger, logs)
    report.totals = _totals(ledger, [event for log in logs.values() for event in log])
    return report


def _create(client, model, shop, count):
    shop_grant = grant(shop, "shop", pay="require_approval")
    # A window so large that no message is summarized away, since the model is to see each as it was sent.
    roomy = {"context_window": 100_000_000}
    agents = [client.agent(model, format, model=roomy, mcp=[shop_grant]) for format in FORMATS]
    return {f"s{number}": client.session(agents[number % len(agents)]) for number in range(count)}


def _http(deployment):
    return aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {deployment.api_key}"},
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),
    )


async def _aim(ledger, rng, patience):
    """Counts work done rather than time, so that a slow machine's kills land among as much of it."""
    moment, steps, delay = rng.choice(MOMENTS), rng.uniform(0.2, 1.5), rng.uniform(0, 0.01)
    with suppress(TimeoutError):
        async with asyncio.timeout(patience):
            if moment != "recovery":
                for _ in range(round(steps * len(ledger.stories))):
                    await ledger.next()
                await ledger.next(moment)
            await asyncio.sleep(delay)
            return True
    return False


def _totals(ledger, events):
    stories = ledger.stories.values()
    return {
        "messages acknowledged": sum(len(story.acknowledged) for story in stories),
        "messages of the least busy session": min(len(story.acknowledged) for story in stories),
        "messages that steered": sum(m["source"] == "steer" for m in checks.of_type(events, "message_user")),
        "requests answered from a receipt": ledger.replays,
        "requests sent again after a 503": ledger.put_off,
        "runs completed": len(checks.of_type(events, "run_completed")),
        "decisions": sum(len(story.decisions) for story in stories),
        "tool executions": sum(len(story.executed) for story in stories),
        "calls with unknown outcome": sum(map(checks.is_unknown, checks.of_type(events, "tool_result"))),
        "events streamed": sum(len(story.streamed) for story in stories),
        "reader connections": ledger.connections,
    }
