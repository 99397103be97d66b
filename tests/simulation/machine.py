"""The moves. Most take a `pace`: how many commits follow before the next move, or None for all of them."""

import sys
from uuid import UUID

from hypothesis import note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from pydantic import TypeAdapter

from roost.protocol.clients import ClientResult, NewClient
from roost.protocol.forms import FormReply
from roost.protocol.sessions import Allow, Deny
from roost.testing import Call, RedactedThinking, Stop, Text, Thinking
from simulation import budgets
from simulation.provider import BREAKS, ERRORS
from simulation.site import FIRST, KINDS, OTHER_FORMAT, OTHER_PROMPT
from simulation.story import MESSAGES
from simulation.tools import ENDINGS, MISFIT, MOST_YEN
from simulation.world import DAY, World
from support.client import FORMATS
from support.forms import given, submitted

QUESTIONS = {"questions": [{"id": "sure", "prompt": "Sure?", "widget": "confirm"}]}
APP_TOOL = {"name": "click", "description": "Clicks.", "parameters": {"type": "object"}}
LONG = " lorem ipsum" * 400
# Hypothesis likes to repeat a move, and more of these would only crowd out the others.
MOST_SESSIONS, MOST_BRANCHES, MOST_CRASHES = 3, 3, 9
PADDINGS = {"none": "", "odd": " 日本語\0\u2028", "long": LONG, "huge": LONG * 5}
REFUNDS = {"small refund": {"yen": MOST_YEN}, "large refund": {"yen": MOST_YEN + 1}, "refund": {}}
ALLOWS = ("allow", "edit", "for the session", "edit for the session")

agents = st.tuples(st.sampled_from(FORMATS), st.sampled_from(KINDS))
paces = st.sampled_from([None, None, None, 0, 1, 2])
picks = st.integers(0, 5)
calls = st.sampled_from(
    [*["free", "gated"] * 3, *["ask", "click"] * 2, *REFUNDS, "forbidden", "made up!", "misfit", "not JSON"]
)
styles = st.sampled_from(["plain", "thinking", "redacted", "long", "blank", "same ids", "out of tokens"])
versions = st.sampled_from([None, FIRST, OTHER_PROMPT, OTHER_FORMAT])
paddings = st.sampled_from(["none", *PADDINGS])


def pick(items, number):
    return items[number % len(items)]


def when(there_are):
    return precondition(lambda self: there_are(self.world))


def waiting(world, kind):
    return [
        (story, row) for story in world.living for row in story.of(kind) if row.get("call_id") in story.waits
    ]


def ever(world, kind):
    """Open waits first, and then the latest row of that kind: a late answer is a move too."""
    found = [(story, row) for story in world.living for row in story.of(kind)]
    return waiting(world, kind) * 3 + found[-1:]


def branches(world):
    return sum(bool(story.origin) for story in world.stories)


def may_branch(world, *kinds):
    """The sessions that have such a row, if there is room for another fork or replay."""
    has_room = len(world.living) < 3 and branches(world) < MOST_BRANCHES
    return [story for story in world.living if has_room and story.of(*kinds)]


def out_of_budget(world):
    return [story for story in world.living if story.failure and story.failure["code"] == "budget_reached"]


class Sessions(RuleBasedStateMachine):
    def __init__(self, site, reached):
        super().__init__()
        self.world = World(site, reached)

    def teardown(self):
        try:
            if sys.exc_info()[0] is None:
                self.world.recover()
        finally:
            note(self.world.logs)
            self.world.close()

    # People

    @initialize(
        agent=agents,
        app=st.booleans(),
        together=st.sampled_from([1, 8]),
        first=st.lists(calls, min_size=1, max_size=4),
        style=styles,
        pace=paces,
    )
    def begin(self, agent, app, together, first, style, pace):
        """Starts in the middle of a run, where there is most to get wrong."""
        self.world.together = together
        story = self.world.open_session(agent)
        if app:
            self.app_joins(0, None, None)
        self.world.send(story)
        self.world.commit()
        self.model_replies(0, first, style, pace)

    @when(lambda world: len(world.living) < 2 and len(world.stories) - branches(world) < MOST_SESSIONS)
    @rule(agent=agents, pace=paces)
    def open_session(self, agent, pace):
        self.world.send(self.world.open_session(agent))
        self.world.commit(pace)

    @when(lambda world: world.living)
    @rule(which=picks, padding=paddings, pace=paces)
    def send_or_steer(self, which, padding, pace):
        self.world.send(pick(self.world.living, which), PADDINGS[padding])
        self.world.commit(pace)

    @when(lambda world: any(story.run_id for story in world.living))
    @rule(which=picks, pace=paces, then_send=st.booleans())
    def stop(self, which, pace, then_send):
        story = pick(self.world.living, which)
        self.world.ask(story, "sessions.cancel", type="run_cancelled")
        if then_send:
            self.world.send(story)
        self.world.commit(pace)

    @when(lambda world: len(world.living) > 1)
    @rule(which=picks, pace=paces)
    def delete(self, which, pace):
        self.world.ask(pick(self.world.living, which), "deleting.session")
        self.world.commit(pace)

    @when(lambda world: ever(world, "run_failed"))
    @rule(which=picks, pace=paces)
    def retry(self, which, pace):
        self.world.retry(*pick(ever(self.world, "run_failed"), which))
        self.world.commit(pace)

    @when(lambda world: ever(world, "approval_requested"))
    @rule(
        which=picks,
        decisions=st.lists(st.sampled_from([*ALLOWS, "bad edit", "deny", "deny"]), min_size=1, max_size=2),
        pace=paces,
    )
    def decide(self, which, decisions, pace):
        story, asked = pick(ever(self.world, "approval_requested"), which)
        for decision in decisions:
            edit = {"what": self.world.name("edit")} if decision.startswith("edit") else None
            edit = MISFIT if decision == "bad edit" else edit
            scope = "session" if decision.endswith("session") else "call"
            allow = Allow(decision="allow", arguments=edit, scope=scope)
            body = Deny(decision="deny") if decision == "deny" else allow
            leaves = {"call_id": asked["call_id"], "decision": body.decision, "arguments": edit}
            self.world.ask(
                story, "sessions.resolve", asked["call_id"], body, type="approval_resolved", **leaves
            )
        self.world.commit(pace)

    @when(lambda world: ever(world, "allowance_granted"))
    @rule(which=picks, pace=paces)
    def revoke(self, which, pace):
        holding = [(story, each) for story in self.world.living for each in story.allowances]
        latest = [(story, row["allowance_id"]) for story, row in ever(self.world, "allowance_granted")]
        story, each = pick(holding + latest, which)
        self.world.ask(story, "sessions.revoke", each, type="allowance_revoked", allowance_id=each)
        self.world.commit(pace)

    @when(lambda world: ever(world, "input_requested"))
    @rule(which=picks, declines=st.booleans(), pace=paces)
    def answer_form(self, which, declines, pace):
        story, asked = pick(ever(self.world, "input_requested"), which)
        body = {"type": "declined", "data": {}} if declines else submitted(sure=given(True))
        leaves = {"type": "input_resolved", "call_id": asked["call_id"], "resolution": body}
        reply = TypeAdapter(FormReply).validate_python(body)
        self.world.ask(story, "sessions.answer", asked["call_id"], reply, **leaves)
        self.world.commit(pace)

    @when(lambda world: may_branch(world, *MESSAGES))
    @rule(which=picks, back=st.integers(0, 20), edit=st.booleans(), version=versions, pace=paces)
    def fork(self, which, back, edit, version, pace):
        story = pick(may_branch(self.world, *MESSAGES), which)
        message = pick(story.of(*MESSAGES)[::-1], back)
        self.world.fork(story, message, edit=edit, version=version, vault=which % 2)
        self.world.commit(pace)

    @when(lambda world: may_branch(world, "message_assistant"))
    @rule(which=picks, version=versions, repeats=picks, pace=paces)
    def replay(self, which, version, repeats, pace):
        world = self.world
        world.replay(pick(may_branch(world, "message_assistant"), which), version)
        for _ in range(repeats):
            world.commit()
            if world.stories[-1].is_replay:
                self.repeat_the_original(world.stories[-1])
        world.commit(pace)

    @when(lambda world: world.living)
    @rule(
        which=picks,
        whose=st.sampled_from(["session", "workspace"]),
        measure=st.sampled_from(budgets.MEASURES),
        room=st.integers(0, 2),
        pace=paces,
    )
    def set_budget(self, which, whose, measure, room, pace):
        story = pick(self.world.living, which) if whose == "session" else None
        self.world.set_budget(story, **{measure: budgets.spent(self.world, story)[measure] + room})
        self.world.commit(pace)

    @when(out_of_budget)
    @rule(pace=paces)
    def raise_budgets(self, pace):
        world = self.world
        for story in (None, *world.living):
            if most := budgets.limits(world, story):
                spent = budgets.spent(world, story)
                world.set_budget(story, **{measure: 2 * spent[measure] + 1 for measure in most})
        for story in out_of_budget(world):
            world.retry(story, story.failure)
        world.commit(pace)

    # Apps

    @when(lambda world: any(not story.apps for story in world.living))
    @rule(which=picks, lease=st.sampled_from([None, 60]), pace=paces)
    def app_joins(self, which, lease, pace):
        lifetime = {"type": "ttl", "data": {"seconds": lease}} if lease else {"type": "never"}
        new = NewClient(name="page", lifetime=lifetime, tools=[APP_TOOL])
        self.world.ask(pick(self.world.living, which), "apps.register", new, type="client_registered")
        self.world.commit(pace)

    @when(lambda world: ever(world, "client_tool_dispatched"))
    @rule(which=picks, move=st.sampled_from(["answers", "acks", "leaves"]), pace=paces)
    def app_acts(self, which, move, pace):
        story, sent = pick(ever(self.world, "client_tool_dispatched"), which)
        app_id, call_id = UUID(sent["client_id"]), sent["call_id"]
        match move:
            case "answers":
                result = ClientResult(text=self.world.name("click"))
                content = [{"type": "text", "data": {"text": result.text}}]
                self.world.ask(
                    story, "apps.answer", app_id, call_id, result, type="tool_result", content=content
                )
            case "acks":
                self.world.ask(story, "apps.ack", app_id, call_id, type="client_tool_acked", call_id=call_id)
            case "leaves":
                self.world.ask(story, "apps.leave", app_id, type="client_left", client_id=str(app_id))
        self.world.commit(pace)

    # The model and the tools

    @when(lambda world: world.node.provider.waiting)
    @rule(which=picks, wanted=st.lists(calls, max_size=3), style=styles, pace=paces)
    def model_replies(self, which, wanted, style, pace):
        exchange = pick(self.world.node.provider.waiting, which)
        exchange.reply(*self._parts(exchange, wanted, style))
        self.world.commit(pace)

    @when(lambda world: world.node.provider.waiting)
    @rule(which=picks, fault=st.sampled_from([*BREAKS, *ERRORS]), times=st.sampled_from([1, 1, 2, 6]))
    def provider_fails(self, which, fault, times):
        story = pick(self.world.node.provider.waiting, which).story
        for _ in range(times):
            for exchange in self.world.asking(story):
                exchange.fail(fault, self.world.site.provider_key)
            self.world.commit()
            if times > 1:
                self.world.pass_time(12)

    @when(lambda world: world.node.provider.waiting)
    @rule(which=picks, how_many=st.sampled_from([1, 1, 2]), wanted=st.lists(calls, max_size=2), pace=paces)
    def models_go_down(self, which, how_many, wanted, pace):
        """The first models that a session asks fail in every session, until another model replies to it."""
        world, down = self.world, set()
        story = pick(world.node.provider.waiting, which).story
        for _ in range(6):
            for exchange in world.asking(story):
                if len(down) == how_many and exchange.model not in down:
                    exchange.reply(*self._parts(exchange, wanted, "thinking"))
                    world.commit(pace)
                    return
                down.add(exchange.model)
            for exchange in world.node.provider.waiting:
                if exchange.model in down:
                    exchange.fail("stream error", world.site.provider_key)
            world.commit()
            world.pass_time(1)

    @when(lambda world: world.node.provider.waiting)
    @rule(which=picks, wanted=st.lists(st.just("forbidden"), max_size=1), pace=paces)
    def window_overflows(self, which, wanted, pace):
        """With enough behind it to summarize. The next move finds the summary being written."""
        world = self.world
        story = pick(world.node.provider.waiting, which).story
        for _ in range(2):
            world.send(story, LONG[:1500])
            for exchange in world.asking(story):
                exchange.reply(*self._parts(exchange, wanted, "long"))
            world.commit()
        for exchange in world.asking(story):
            exchange.fail("overflow", world.site.provider_key)
        world.commit(pace)

    @when(lambda world: world.node.tools.waiting)
    @rule(which=picks, ending=st.sampled_from([*ENDINGS, "pause", "ask"]), pace=paces)
    def tool_ends(self, which, ending, pace):
        pick(self.world.node.tools.waiting, which).ending.set_result(ending)
        self.world.commit(pace)

    @when(lambda world: any(not story.run_id for story in world.living))
    @rule(listing=st.sampled_from(["longer", "down", "usual"]), which=picks)
    def tools_change(self, listing, which):
        self.world.node.tools.listing = listing
        self.send_or_steer(which, "none", None)

    @rule(
        which=picks,
        rounds=st.lists(st.lists(calls, max_size=3), min_size=1, max_size=4),
        style=styles,
        allow=st.sampled_from(ALLOWS),
        pace=paces,
    )
    def all_goes_well(self, which, rounds, style, allow, pace):
        """Several ordinary moves at once, so that histories grow long between their faults."""
        world = self.world
        for wanted in rounds:
            world.commit()
            if out_of_budget(world):
                self.raise_budgets(None)
            for kind, move, how in (
                ("approval_requested", self.decide, [allow]),
                ("input_requested", self.answer_form, False),
                ("client_tool_dispatched", self.app_acts, "answers"),
            ):
                for _ in waiting(world, kind):
                    move(0, how, None)
            for story in world.living:
                if not story.run_id:
                    world.send(story, LONG[:1000])
            world.commit()
            for execution in world.node.tools.waiting:
                execution.ending.set_result("result")
            world.commit()
            if world.node.provider.waiting:
                self.model_replies(which, wanted, style, pace)

    # Time, the disk and the process

    @rule(seconds=st.sampled_from([12, 40, 400, 1000, DAY]), pace=paces)
    def time_passes(self, seconds, pace):
        self.world.pass_time(seconds)
        self.world.commit(pace)

    @when(lambda world: not world.is_quiet)
    @rule(together=st.integers(1, 4), pace=paces)
    def writes_share_a_commit(self, together, pace):
        self.world.commit(1, together=together)
        self.world.commit(pace)

    @when(lambda world: not world.is_quiet)
    @rule(together=st.integers(1, 3), code=st.sampled_from(["SQLITE_FULL", "SQLITE_IOERR_FSYNC"]))
    def commit_fails(self, together, code):
        self.world.fail_commit(together, code)

    @when(lambda world: world.crashes < MOST_CRASHES and any(story.run_id for story in world.living))
    @rule(unheard=st.booleans(), comes_back=st.booleans(), pace=paces)
    def crash(self, unheard, comes_back, pace):
        self.world.crash(unheard=unheard, comes_back=comes_back)
        self.world.commit(pace)

    @when(lambda world: world.old)
    @rule(wanted=st.lists(calls, max_size=2), pace=paces)
    def old_server_comes_back(self, wanted, pace):
        old = self.world.old
        self.world.run(old)
        for exchange in old.provider.waiting:
            self.world.reached["late reply"] += 1
            exchange.reply(*self._parts(exchange, wanted, "plain"))
        for execution in old.tools.waiting:
            self.world.reached["late result"] += 1
            execution.ending.set_result("result")
        self.world.commit(pace, node=old)

    def repeat_the_original(self, replay):
        """The model makes the calls that it made in the same reply there."""
        replies = replay.origin.story.of("message_assistant")[len(replay.of("message_assistant")) :]
        blocks = [block for row in replies[:1] for block in row["message"]["content"]]
        made = [Call(b["data"]["name"], b["data"]["arguments"]) for b in blocks if b["type"] == "tool_call"]
        for exchange in self.world.asking(replay):
            exchange.reply(exchange.name, *([] if exchange.is_for_summary else made))

    def _parts(self, exchange, wanted, style):
        wanted = [] if exchange.is_for_summary else wanted
        made = [self._call(exchange, each, "call_0" if style == "same ids" else None) for each in wanted]
        match style:
            case "thinking":
                return [Thinking("Let me ", "see."), exchange.name, *made]
            case "redacted":
                return [RedactedThinking(), *made]
            case "long":
                return [Text(exchange.name, LONG[:3000]), *made]
            case "blank":
                return [Text(" "), *made] if made else []
            case "out of tokens":
                return [exchange.name, *made, Stop("max_tokens")]
        return [exchange.name, *made]

    def _call(self, exchange, kind, id):
        tool = "gated" if kind in ("misfit", "not JSON") else "refund" if kind in REFUNDS else kind
        name = next((name for name in exchange.request.tools if name.endswith(tool)), f"mcp__crm__{tool}")
        odd = {"ask": QUESTIONS, "misfit": MISFIT, "not JSON": '{"what": '}
        usual, story = {"what": self.world.name("argument"), **REFUNDS.get(kind, {})}, exchange.story
        if story.is_replay:  # it mostly calls as the original did
            made = [row["arguments"] for row in story.origin.story.of("tool_call") if row["name"] == name]
            usual = pick([*made, usual], sum(row["name"] == name for row in story.of("tool_call")))
        return Call(name, odd.get(kind) or usual, id=id)
