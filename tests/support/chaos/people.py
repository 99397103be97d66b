"""One session's people: a writer, an approver and a reader. They retry as any careful client does."""

import asyncio
import itertools
import json
import random
import time
from contextlib import suppress

import aiohttp

from support.client import RUN_ENDS

STEERING = 0.3
DENYING = 0.2
HANGING_UP = 0.03  # after any event
RETRY_SECS = 0.05


class People:
    def __init__(self, deployment, http, ledger, story, seed):
        self.story = story
        self._deployment, self._http, self._ledger, self._seed = deployment, http, ledger, seed
        self._asked = asyncio.Queue()
        self._ended = set()
        self._heard = asyncio.Condition()

    async def write(self, enough):
        """Mostly waits for a run to end, since a new message could wake one that is stuck."""
        rng = self._rng("writer")
        for number in itertools.count():
            text = f"{self.story.name}-m{number}"
            accepted = await self._post("message", "events", {"type": "input", "text": text}, key=text)
            if accepted is None:
                return
            self.story.acknowledged.append(text)
            if rng.random() < STEERING and not enough.is_set():
                await asyncio.sleep(rng.uniform(0, 0.3))
                continue
            await self._until(lambda run_id=accepted["run_id"]: run_id in self._ended)
            if enough.is_set():
                return

    async def approve(self):
        rng = self._rng("approver")
        while asked := await self._asked.get():
            call_id, decision = asked["call_id"], "deny" if rng.random() < DENYING else "allow"
            await asyncio.sleep(rng.uniform(0, 0.2))
            if decision == "allow":
                self._ledger.allowed.add(asked["arguments"]["key"])
            if await self._post("decision", f"approvals/{call_id}", {"decision": decision}, key=call_id):
                self.story.decisions[call_id] = decision

    async def read(self):
        rng, last_id = self._rng("reader"), "0"
        while True:
            url = f"{await self._deployment.address()}{self.story.path}/events/stream?deltas=true"
            sent_at = time.monotonic()
            with suppress(aiohttp.ClientError):
                async with self._http.get(url, headers={"Last-Event-ID": last_id}) as response:
                    self._ledger.connections += 1
                    if response.status != 200 and not self._is_put_off(response, sent_at):
                        self._ledger.surprises.append(f"A stream was answered with {response.status}")
                    while (frame := await response.content.readuntil(b"\n\n")).endswith(b"\n\n"):
                        fields = dict(line.partition(": ")[::2] for line in frame.decode().split("\n"))
                        last_id = fields.get("id", last_id)
                        if "id" in fields and "data" in fields:
                            await self._hear(json.loads(fields["data"]))
                            if rng.random() < HANGING_UP:
                                break
            await asyncio.sleep(RETRY_SECS)

    async def _hear(self, event):
        self.story.streamed.append(event)
        if event["type"] == "approval_requested":
            self._asked.put_nowait(event)
        elif event["type"] in RUN_ENDS:
            async with self._heard:
                self._ended.add(event["run_id"])
                self._heard.notify_all()

    async def _until(self, condition):
        async with self._heard:
            await self._heard.wait_for(condition)

    async def _post(self, activity, path, body, key):
        """Sends until some server answers. None if the answer is a refusal."""
        while True:
            url = f"{await self._deployment.address()}{self.story.path}/{path}"
            sent_at = time.monotonic()
            with suppress(aiohttp.ClientError), self._ledger.during(activity):
                async with self._http.post(url, json=body, headers={"Idempotency-Key": key}) as response:
                    answer = await response.read()
                if response.status == 200:
                    self._ledger.replays += "Idempotency-Replayed" in response.headers
                    return json.loads(answer)
                if not self._is_put_off(response, sent_at):
                    self._ledger.surprises.append(f"{activity} {key} got {response.status}: {answer}")
                    return None
            await asyncio.sleep(RETRY_SECS)

    def _is_put_off(self, response, sent_at):
        put_off = response.status == 503 and self._deployment.was_unavailable(sent_at)
        self._ledger.put_off += put_off
        return put_off

    def _rng(self, role):
        return random.Random(f"{self._seed} {self.story.name} {role}")
