"""The public API, in the few words that tests need."""

import json
import ssl
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2

PATIENCE = 60
RUN_ENDS = ("run_completed", "run_failed", "run_cancelled")
FORMATS = ("anthropic", "openai_responses", "openai_chat")
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and quicker to make than the default


def ok(response, status=None):
    """The body of a successful answer."""
    assert response.status_code == status if status else response.is_success, response.text
    return response.json() if response.content else None


def error(response, status):
    """The `error` object of a failed answer."""
    assert response.status_code == status, response.text
    return response.json()["error"]


def text_of(event):
    """The text of a message or of a tool's result."""
    blocks = event["message"]["content"] if "message" in event else event["content"]
    return "".join(block["data"]["text"] for block in blocks if block["type"] == "text")


def grant(server, name="crm", default_policy="allow", **policies):
    """An MCP grant: `grant(mcp, deploy="require_approval")`."""
    rules = [{"name": tool, "policy": policy} for tool, policy in policies.items()]
    return {
        "name": name,
        "url": getattr(server, "url", server),
        "default_policy": default_policy,
        "tools": rules,
    }


class Client:
    """`get`, `post`, `put`, `patch` and `delete` give the raw response."""

    def __init__(self, url, token, workspace_id=None, verify=_TLS):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        if workspace_id:
            headers["Kikuvi-Workspace"] = workspace_id
        self.url = url
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=2)
        self.http = httpx2.Client(
            base_url=url, headers=headers, timeout=PATIENCE, limits=limits, trust_env=False, verify=verify
        )
        self.get, self.post, self.put = self.http.get, self.http.post, self.http.put
        self.patch, self.delete = self.http.patch, self.http.delete

    def provider(self, model, format="anthropic", **fields):
        body = {
            "format": format,
            "display_name": "Test provider",
            "base_url": model.base_url(format),
            "api_key": model.api_key,
        }
        return ok(self.post("/v1/model-providers", json=body | fields), 201)

    def agent(self, served_by, format="anthropic", *, name="Test agent", provider=None, model=None, **config):
        """Publish an agent. `model` amends the config's model; the rest are the config's other fields."""
        provider = provider or self.provider(served_by, format)
        agent = ok(self.post("/v1/agents", json={"name": name}), 201)
        usual = {"format": format, "model": served_by.name, "max_tokens": 4096, "context_window": 200_000}
        version = {"model_provider_id": provider["id"], "model": usual | (model or {}), **config}
        ok(self.post(f"/v1/agents/{agent['id']}/versions", json=version), 201)
        return agent

    def session(self, agent, **fields):
        return Session(self, ok(self.post("/v1/sessions", json={"agent_id": agent["id"], **fields}), 201))

    def chat(self, served_by, format="anthropic", **config):
        """A session of a new agent."""
        return self.session(self.agent(served_by, format, **config))


@dataclass
class Frame:
    id: int | None = None
    event: str | None = None
    raw: str | None = None
    comment: str | None = None

    @property
    def data(self):
        return json.loads(self.raw)


class Stream:
    def __init__(self, response):
        self.response = response
        self.frames = []  # all that have been read
        self._chunks = response.iter_bytes()
        self._buffer = b""

    def __iter__(self):
        return self

    def __next__(self):
        while b"\n\n" not in self._buffer:
            self._buffer += next(self._chunks)
        lines, _, self._buffer = self._buffer.partition(b"\n\n")
        fields = dict(line.partition(": ")[::2] for line in lines.decode().split("\n"))
        seq = int(fields["id"]) if "id" in fields else None
        self.frames.append(Frame(seq, fields.get("event"), fields.get("data"), fields.get("")))
        return self.frames[-1]

    def until(self, *names):
        """The data of the next frame with one of these names."""
        last_event_at = time.monotonic()
        for frame in self:
            if frame.event in names:
                return frame.data
            if not frame.comment:
                last_event_at = time.monotonic()
            assert time.monotonic() - last_event_at < PATIENCE, (
                f"no {names} came; the stream was {self.frames}"
            )
            assert frame.event != "run_failed", frame.raw
        raise AssertionError(f"the stream ended before {names}: {self.frames}")


class Session:
    def __init__(self, client, created):
        self.client = client
        self.created = created
        self.id = created["id"]
        self.path = f"/v1/sessions/{self.id}"
        self._seen = 0

    def get(self):
        return ok(self.client.get(self.path))

    def upload(self, name, data):
        return ok(self.client.post(f"{self.path}/uploads", params={"name": name}, content=data), 200)

    def send(self, text, *uploads):
        message = {"type": "input", "text": text, "upload_ids": [upload["id"] for upload in uploads]}
        return ok(self.client.post(f"{self.path}/events", json=message), 200)

    def cancel(self):
        return ok(self.client.post(f"{self.path}/cancel"), 200)

    def decide(self, call_id, decision, **fields):
        """The raw response."""
        return self.client.post(f"{self.path}/approvals/{call_id}", json={"decision": decision, **fields})

    def allow(self, asked):
        return ok(self.decide(asked["call_id"], "allow"), 200)

    def deny(self, asked, message=None):
        return ok(self.decide(asked["call_id"], "deny", message=message), 200)

    @contextmanager
    def stream(self, headers=None, **query):
        with self.client.http.stream(
            "GET", f"{self.path}/events/stream", params=query, headers=headers
        ) as got:
            assert got.status_code == 200, got.read()
            yield Stream(got)

    def wait(self, *types):
        """The next event of one of these types, after the last one that was waited for.

        A failed run fails the test, unless that is what is waited for.
        """
        with self.stream(after_seq=self._seen) as stream:
            event = stream.until(*types)
        self._seen = event["seq"]
        return event

    def wait_for_end(self):
        return self.wait(*RUN_ENDS)

    def ask(self, text, *uploads):
        """Send a message, wait until its run completes, and give the text of the last reply."""
        run_id = self.send(text, *uploads)["run_id"]
        end = self._end_of(run_id)
        assert end["type"] == "run_completed", end
        return text_of(self.events("message_assistant")[-1])

    def ask_and_fail(self, text):
        """Send a message, and give the `run_failed` event that ends its run."""
        end = self._end_of(self.send(text)["run_id"])
        assert end["type"] == "run_failed", end
        return end

    def events(self, *types):
        """The whole log, oldest first, or only the events of these types."""
        found, cursor = [], 0
        while cursor is not None:
            query = {"order": "asc", "limit": 200, "after_seq": cursor}
            page = ok(self.client.get(f"{self.path}/events", params=query))
            found += page["items"]
            cursor = page["next_cursor"]
        return [event for event in found if not types or event["type"] in types]

    def types(self):
        return [event["type"] for event in self.events()]

    def _end_of(self, run_id):
        while (end := self.wait_for_end())["run_id"] != run_id:
            pass
        return end
