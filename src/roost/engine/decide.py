"""Decides a session's next step from its state."""

from dataclasses import dataclass

from roost.engine.state import Ready, Run, State


@dataclass(frozen=True, slots=True)
class StartRun:
    """A run is queued."""


@dataclass(frozen=True, slots=True)
class CallModel:
    run: Run


@dataclass(frozen=True, slots=True)
class StartCalls:
    """Start every call that is ready, side by side."""


@dataclass(frozen=True, slots=True)
class AwaitResults:
    """Tools are running."""


@dataclass(frozen=True, slots=True)
class Rest:
    """There is no run, or all of its open calls wait. Either way the session needs no task."""


Step = StartRun | CallModel | StartCalls | AwaitResults | Rest


def decide(state: State) -> Step:
    """No step completes a run: `replies.reply` does, in the transaction that finds nothing left to read."""
    if state.run is None:
        return Rest()
    if not state.run.started:
        return StartRun()
    if state.calls_that_are(Ready):
        return StartCalls()
    if any(call.is_running for call in state.calls):
        return AwaitResults()
    if state.calls:
        return Rest()
    return CallModel(state.run)
