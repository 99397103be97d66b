"""The models that may answer one call, and which of them to try next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from roost.db.database import Tx
from roost.engine.context import writers
from roost.models import providers
from roost.models.call import ModelError
from roost.models.cut_prompts import CutCheck
from roost.protocol.config import Config
from roost.protocol.events import FallbackUsed, PassedOver, PassedOverCode
from roost.runner.claim import Claim
from roost.runner.outages import Outages, Target

# What a model lacks for a request, as a code and a message. It could answer, but with less to go on.
Shortfall = tuple[PassedOverCode, str]

DELETED = "The model's provider was deleted."


@dataclass(slots=True, eq=False)
class Candidate:
    """One of an agent's models, and how it has fared in one call."""

    position: int  # 0 for the first model, and from 1 for the fallbacks
    provider_id: UUID
    config: Config  # the agent's, with this model as its `model`
    fallback: FallbackUsed | None = None  # what its answer is marked with
    tries: int = 0
    error: ModelError | None = None  # the latest
    retry_at: float = 0  # on the event loop's clock
    is_given_up: bool = False
    cuts: CutCheck = field(default_factory=CutCheck)


def read_targets(tx: Tx, claim: Claim) -> list[Target]:
    """In the agent's order."""
    models = [(claim.provider_id, claim.config.model)]
    models += [(each.model_provider_id, each.model) for each in claim.config.fallbacks]
    return [
        Target(claim.account.workspace_id, provider_id, model.model, providers.connection(tx, provider_id))
        for provider_id, model in models
    ]


class Candidates:
    def __init__(
        self,
        config: Config,
        targets: Sequence[Target],
        outages: Outages,
        shortfall: Callable[[Candidate], Shortfall | None],
    ) -> None:
        self._targets = targets
        self._outages = outages
        self._shortfall = shortfall
        self._all = [
            Candidate(position, target.provider_id, writers.config_for(config, position))
            for position, target in enumerate(targets)
        ]
        for candidate, target in zip(self._all, targets, strict=True):
            if target.connection is None:
                candidate.error, candidate.is_given_up = ModelError("provider_missing", DELETED), True

    def choose(self, now: float) -> Candidate | None:
        """The model to try next, which may have to wait for its `retry_at`. None if all are given up.

        Each model gets a try before any gets another. One that is down goes last, but is never left out:
        a run fails only for what happened to it.
        """
        left = [each for each in self._all if not each.is_given_up]
        lacking = [each for each in left if self._shortfall(each)]
        # A summary cannot be undone, so a single failure is no reason to turn to a lesser model.
        if any(each not in lacking and not self._outages.of(self._targets[each.position]) for each in left):
            left = [each for each in left if each not in lacking]

        def rank(each: Candidate) -> tuple[float, int, bool, bool]:
            is_avoided = self._outages.should_avoid(self._targets[each.position])
            return max(each.retry_at, now), each.tries, is_avoided, each in lacking

        return min(left, key=rank, default=None)

    def mark(self, chosen: Candidate) -> FallbackUsed | None:
        """Says why each model before this one is not used. None for the first model."""
        if chosen.position == writers.FIRST:
            return None
        return FallbackUsed(
            index=chosen.position - 1,
            model_provider_id=chosen.provider_id,
            model=chosen.config.model.model,
            passed_over=[self._passed_over(each) for each in self._all[: chosen.position]],
        )

    def failure(self, explain: Callable[[ModelError], str]) -> ModelError:
        """For when all are given up: the first model's error, followed by what became of each fallback."""
        first, *others = [(each.config.model.model, each.error) for each in self._all if each.error]
        rest = (f'The fallback "{name}" could not answer either. {explain(error)}' for name, error in others)
        return ModelError(first[1].code, " ".join((explain(first[1]), *rest)))

    def _passed_over(self, candidate: Candidate) -> PassedOver:
        target = self._targets[candidate.position]
        reason: Shortfall | None
        if candidate.error:
            reason = candidate.error.code, candidate.error.unquoted
        elif outage := self._outages.of(target):
            reason = outage.code, outage.message
        else:
            reason = self._shortfall(candidate)
        assert reason  # or else `choose` would have taken it
        code, message = reason
        return PassedOver(
            model_provider_id=target.provider_id, model=target.model, code=code, message=message
        )
