"""`roost sessions replay`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from roost.cli.messages import Exit, Failed
from roost.cli.remote.connection import connected
from roost.cli.terminal.screen import counted, say, write_json
from roost.client import NotFound, Session
from roost.protocol.rewind import ComparedReply, ComparedSide, Comparison
from roost.protocol.usage import COST_PER_DOLLAR
from roost.transcript.escaping import brief, one_line

SHOWN_CHARS = 300


def replay(
    given: Sequence[str], *, version: int | None, text: bool, jobs: int, keep: bool, json: bool
) -> None:
    with connected() as roost:
        originals = [
            roost.sessions.open(roost.sessions.open(each).info().id) for each in dict.fromkeys(given)
        ]
        started: list[Session] = []

        def play(original: Session) -> Comparison:
            started.append(session := original.replay(agent_version=version))
            comparison = session.comparison(wait=True)
            if not keep and comparison.status == "completed" and _first_difference(comparison, text) is None:
                started.remove(session)
                session.delete()
            return comparison

        found: list[Comparison] = []
        threads = ThreadPoolExecutor(jobs)
        try:
            for comparison in threads.map(play, originals):
                found.append(comparison)
                if not json:
                    _print_comparison(comparison, text)
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            for session in list(started):  # or they would go on spending
                with suppress(NotFound):
                    session.cancel()
            raise
        finally:
            threads.shutdown()
    if json:
        write_json(found)
    if unfinished := sum(each.status != "completed" for each in found):
        raise Failed(Exit.RUN_FAILED, f"{unfinished} of {counted(len(found), 'replay')} did not finish.")
    if different := sum(_first_difference(each, text) is not None for each in found):
        raise Failed(Exit.DIFFERS, f"{different} of {counted(len(found), 'replay')} went another way.")


def _first_difference(comparison: Comparison, text: bool) -> int | None:
    return comparison.parts_at if text else comparison.calls_part_at


def _print_comparison(comparison: Comparison, text: bool) -> None:
    original, replayed, at = comparison.original, comparison.replayed, _first_difference(comparison, text)
    verdict = "same" if at is None else f"parts at reply {at + 1}"
    if comparison.status != "completed":
        verdict = one_line(f"{comparison.status}. {comparison.error or ''}").strip()
    say(f"{original.session_id}  {verdict}  {_side(original)} -> {_side(replayed)}")
    if at is not None:
        say(f"  was: {_reply(comparison.steps[at].original)}", "dim")
        say(f"  now: {_reply(comparison.steps[at].replayed)}", "dim")
    if at is not None or comparison.status != "completed":
        say(f"  The replay is the session {replayed.session_id}", "dim")


def _side(side: ComparedSide) -> str:
    if not (spent := side.spent):
        return f"v{side.agent_version}"
    cost = (
        "free or unpriced" if spent.tokens and not spent.cost else f"{spent.cost / COST_PER_DOLLAR:.4f} USD"
    )
    return f"v{side.agent_version} ({spent.tokens:,} tokens, {cost})"


def _reply(reply: ComparedReply | None) -> str:
    if reply is None:
        return "(no reply)"
    calls = (f"{call.name} {brief(call.arguments)}" for call in reply.calls)
    return one_line("; ".join(filter(None, (reply.text[:SHOWN_CHARS], *calls))))
