"""The worst that one session token, or one mistake of a model, can ask of a server. Every loop is bounded."""

import random
import selectors
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import orjson

from roost.settings import MIB
from roost.testing import Call
from support import raw
from support.attachments import ENABLED
from support.bundles import SKILL_MD, bundle
from support.client import ok, text_of
from support.session_copies import copies_of
from support.stored import query, rows_of
from support.volume import eventually, platform_grant

JSON = {"Content-Type": "application/json"}
ROUNDS = 20
QUESTION = {"id": "sure", "prompt": "Sure?", "widget": "confirm"}
_FILTER = {"$ref": "#/$defs/filter"}
_LEAF = {"properties": {"field": {"type": "string"}}, "required": ["field"]}
FILTER_SCHEMA = {
    "type": "object",
    "properties": {"where": _FILTER},
    "$defs": {
        "filter": {
            "anyOf": [
                *(
                    {"type": "object", "properties": {"op": {"const": op}, "of": {"items": _FILTER}}}
                    | {"required": ["op", "of"]}
                    for op in ("and", "or", "not")
                ),
                {"type": "object", **_LEAF},
            ]
        }
    },
}


def _message(text):
    return orjson.dumps({"type": "input", "text": text})


def _app(parameters):
    tool = {"name": "find", "description": "Find", "parameters": parameters}
    return {"name": "page", "lifetime": {"type": "never"}, "tools": [tool]}


def _distinct_words(rng):
    return " ".join(rng.randbytes(4).hex() for _ in range(MIB // 9))


class Abuse:
    """`size` multiplies every count. It takes over how `model` responds.

    Each abuse gets a new session from `begin`, and adds the seconds that each refusal took to `refusals`.
    """

    def __init__(self, roost, model, size):
        self._roost, self._model, self._size = roost, model, size
        skill = ok(roost.post("/v1/skills", content=bundle({"SKILL.md": SKILL_MD})))
        config = {
            "functions": [platform_grant("files")],
            "skills": [{"name": "notes", "skill_id": skill["skill_id"], "version": {"type": "latest"}}],
            "attachments": ENABLED,
            "builtin": {"ask_user": {"widgets": [{"type": "confirm"}]}},
        }
        self._agent = roost.agent(model, **config)
        model.respond = self._respond

    def begin(self):
        self.refusals = []
        self.session = self._roost.session(self._agent)
        self._token = self.session.created["session_token"]
        self._customer = self._roost.as_token(self._token)

    def check_session_answers(self):
        self._say("Still there?")
        assert self._model.requests[-1].transcript[-1] == ("user", "Still there?")

    def many_costly_patterns(self):
        count = max(self._times(100), 100)
        for round in range(ROUNDS):
            patterns = {f"p{n}": {"pattern": f"^{round}-{n}\\p{{L}}{{1,200}}$"} for n in range(count)}
            self._refused("POST", "/clients", orjson.dumps(_app({"type": "object", "properties": patterns})))

    def a_deep_call_that_does_not_fit(self):
        ok(self._customer.post(f"{self.session.path}/clients", json=_app(FILTER_SCHEMA)), 201)
        for levels in [10, 30] * (ROUNDS // 2):  # the deepest that JSON's limit of 64 levels allows
            where = {"field": 1}
            for _ in range(levels):
                where = {"op": "and", "of": [where]}
            self._failed_call("client__page__find", {"where": where})

    def messages_while_the_run_waits(self):
        self._model.reply(Call("builtin__ask_user__ask", {"questions": [QUESTION]}))
        self.session.send("Ask me")
        form = self.session.wait("input_requested")
        body = _message("a" * MIB)
        for _ in range(self._times(300)):
            self._try("POST", "/events", body)
        assert self.refusals
        declined = {"type": "declined", "data": {}}
        ok(self._roost.post(f"{self.session.path}/inputs/{form['call_id']}", json=declined))
        self.session.wait("run_completed")

    def pages_of_a_large_log(self):
        """A key writes the log, which would take a token hours."""
        for number in range(self._times(100)):
            self._say("\x01" * MIB if number % 10 == 0 else "a" * MIB)
        with ThreadPoolExecutor(8) as readers:
            statuses = set(readers.map(lambda _: self._try("GET", "/events?limit=200"), range(10 * ROUNDS)))
        assert 200 in statuses

    def messages_without_a_pause(self):
        body = _message("Hello")
        for _ in range(max(self._times(100), 100)):
            self._try("POST", "/events", body)
        eventually(lambda: self.session.get()["status"] == "idle")

    def forbidden_requests(self):
        for _ in range(self._times(5000)):
            self._refused("DELETE", "")

    def many_streams(self):
        self._hold_open(self._times(1000), "GET", "/events/stream")

    def streams_that_are_never_read(self):
        for _ in range(5):
            self._say("\x01" * MIB)
        self._hold_open(self._times(300), "GET", "/events/stream?after_seq=0")

    def unfinished_bodies(self):
        self._hold_open(self._times(100), "POST", "/events", 8 * MIB)

    def unfinished_uploads(self):
        self._hold_open(self._times(100), "PUT", "/volume/tmp/a", 8 * MIB)

    def deep_folders(self):
        for round in range(ROUNDS):
            self._refused("PUT", f"/volume/tmp/{round}/{'a/' * self._times(2000)}empty", b"")

    def paths_of_combining_marks(self):
        path = "a" + "\u0301\u0316" * self._times(32_000)
        for _ in range(ROUNDS // 4):
            self._failed_call("fn__files__read", {"path": path})
            self._failed_call("skill__notes__read", {"path": path})

    def deleting_a_large_session(self):
        """It is another session, since this one must answer afterwards."""
        large, rng = self._roost.session(self._agent), random.Random(0)
        for _ in range(max(self._times(5), 1)):
            self._say(_distinct_words(rng), large)
        self._until_done("unindexed_messages", large)
        ok(self._roost.delete(large.path), 204)
        self._until_done("deletions")

    def deleting_an_agent_of_many_sessions(self):
        agent = self._roost.agent(self._model)
        original = self._roost.session(agent)
        for _ in range(self._times(30)):
            copies_of(self._roost, original, 100)
            time.sleep(0.05)  # or the server's own writes would never get the lock
        ok(self._roost.delete(f"/v1/agents/{agent['id']}"), 204)
        self._until_done("deletions")

    def forking_a_large_log(self):
        ends = [self._say("a" * MIB) for _ in range(self._times(64))]
        path = f"{self.session.path}/forks"
        for end in (ends[:62][-1], ends[-1]):
            [reply] = ok(self._roost.get(f"{self.session.path}/events?limit=1&before_seq={end['seq']}"))[
                "items"
            ]
            began = time.perf_counter()
            if self._roost.post(path, json={"seq": reply["seq"]}).status_code != 201:
                assert end not in ends[:62]
                self.refusals.append(time.perf_counter() - began)

    def _respond(self, request):
        if request.transcript[-1] != ("user", "Go"):  # it may be asking for a summary
            return "Here."
        self._called_at = time.perf_counter()
        return self._call

    def _times(self, count):
        return round(count * self._size)

    def _say(self, text, session=None):
        session = session or self.session
        self._model.requests.clear()  # which would hold gigabytes
        run_id = session.send(text)["run_id"]
        while (end := session.wait("run_completed"))["run_id"] != run_id:
            pass
        return end

    def _try(self, method, path, content=None):
        began = time.perf_counter()
        answer = self._customer.http.request(method, self.session.path + path, content=content, headers=JSON)
        assert answer.status_code < 500, answer.text
        if not answer.is_success:
            self.refusals.append(time.perf_counter() - began)
        return answer.status_code

    def _refused(self, method, path, content=None):
        assert self._try(method, path, content) >= 400

    def _failed_call(self, tool, arguments):
        self._call = Call(tool, arguments)
        self.session.send("Go")
        result = self.session.wait("tool_result")
        self.refusals.append(time.perf_counter() - self._called_at)
        assert result["is_error"], text_of(result)
        self.session.wait("run_completed")

    def _hold_open(self, count, method, path, length=0):
        """Opens connections one after another, and keeps them. Each sends all of its body but a byte."""
        body = memoryview(bytes(max(length - 1, 0)))
        with ExitStack() as held, selectors.DefaultSelector() as answers:
            for _ in range(count):
                began = time.perf_counter()
                connection = held.enter_context(
                    raw.begin(self._roost, method, self.session.path + path, self._token, length)
                )
                answers.register(connection, selectors.EVENT_READ)
                with suppress(ConnectionError):
                    for start in range(0, len(body), MIB):
                        if not answers.select(0):
                            connection.sendall(body[start : start + MIB])
                # An accepted body gets no answer, and a refusal slower than this would count as accepted.
                if answers.select(2) and connection.recv(12)[-3:] != b"200":
                    self.refusals.append(time.perf_counter() - began)
                answers.unregister(connection)
        assert len(self.refusals) >= count - 20

    def _until_done(self, queue, session=None):
        """Waits until a table that queues work has no row, or none of a session."""
        while (
            rows_of(self._roost, session, queue)
            if session
            else query(self._roost, f"SELECT 1 FROM {queue} LIMIT 1")
        ):
            time.sleep(0.1)


ABUSES = [
    Abuse.many_costly_patterns,
    Abuse.a_deep_call_that_does_not_fit,
    Abuse.messages_while_the_run_waits,
    Abuse.pages_of_a_large_log,
    Abuse.messages_without_a_pause,
    Abuse.forbidden_requests,
    Abuse.many_streams,
    Abuse.streams_that_are_never_read,
    Abuse.unfinished_bodies,
    Abuse.unfinished_uploads,
    Abuse.deep_folders,
    Abuse.paths_of_combining_marks,
    Abuse.deleting_a_large_session,
    Abuse.deleting_an_agent_of_many_sessions,
    Abuse.forking_a_large_log,
]
