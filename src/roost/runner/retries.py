"""Waiting before a model call is tried again."""

import asyncio
import random

from roost.engine.changes import run_id
from roost.models.call import ModelError
from roost.protocol.events import Problem
from roost.runner.claim import Claim
from roost.settings import Settings

LONGEST_WAIT_SECS = 120
QUIET_WAIT_SECS = 5  # people are told of a longer one, so that they do not take it for a hang


def may_pass(error: ModelError) -> bool:
    return error.remedy == "retry" and (error.retry_after or 0) <= LONGEST_WAIT_SECS


async def back_off(settings: Settings, claim: Claim, error: ModelError, tries: int) -> None:
    backoff = settings.model_retry_secs * 2 ** (tries - 1) * random.uniform(0.75, 1.25)
    seconds = max(error.retry_after or 0, backoff)
    if seconds > QUIET_WAIT_SECS:
        notice = f"{error} Trying again in {seconds:.0f} seconds."
        await claim.append(lambda state: [Problem(run_id=run_id(state), message=notice)])
    await asyncio.sleep(seconds)
