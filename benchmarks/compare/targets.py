"""What Roost's figures should be, and whether they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from benchmarks.compare import figures
from benchmarks.compare.results import Result


@dataclass(frozen=True)
class Target:
    title: str
    workload: str
    figure: str
    most: float
    unit: str = "x"
    over: str | None = None  # the server by whose figure Roost's is divided, round by round
    of: str = "roost"


TARGETS = [
    Target("CPU a turn, 50 sessions, to Agno's", "concurrent", "CPU ms a turn, all", 0.25, over="agno"),
    Target(
        "The same in a cluster, to durable Agno's",
        "cluster",
        "CPU ms a turn, all",
        0.333,
        over="agno-durable",
        of="roost-cluster",
    ),
    Target("Message to first delta, to Agno's", "first-delta", "First delta ms", 0.6, over="agno"),
    Target("A run among 50, to the model's time", "paced", "Median run ms", 1.15, over="model"),
    Target("Errors among 50", "paced", "Errors", 0, ""),
    Target("A run among 500, to the model's time", "crowd", "Median run ms", 2, over="model"),
    Target("Errors among 500", "crowd", "Errors", 0, ""),
    Target("CPU with an MCP call and approval, to plain", "approval", "Approved / plain", 3),
    Target("CPU at turn 200, to turn 5", "growth", "End / turn 5", 1.5),
    Target("CPU at turn 2,000, compacted, to turn 5", "compaction", "End / turn 5", 1.5),
    Target("Stored after 200 turns", "growth", "Stored MB", 0.45, " MB"),
    Target("10,000 parked runs: more memory", "parked", "MB more", 20, " MB"),
    # That a parked run has no task cannot be seen from outside, so these two counts stand in for it.
    # A pool may grow to the number of runs that were at work together.
    Target("10,000 parked runs: more connections", "parked", "Connections and files more", 50, ""),
    Target("10,000 parked runs: more threads", "parked", "Threads more", 50, ""),
    Target("5,000 idle streams: memory each", "streams", "KB a stream", 50, " KB"),
    Target("5,000 idle streams: share of a core", "streams", "Percent of a core", 2, "%"),
    Target("100,000 sessions, to 10,000: list", "archive", "List / at a tenth", 2),
    Target("100,000 sessions, to 10,000: worst filter", "archive", "Worst filter / at a tenth", 2),
    Target("100,000 sessions, to 10,000: open", "archive", "Open / at a tenth", 2),
]


@dataclass(frozen=True)
class Outcome:
    target: Target
    values: list[float]  # one a round
    full_size: bool

    @property
    def met(self) -> bool:
        """By the median, except that what should never happen must not happen in any round."""
        return (median if self.target.most else max)(self.values) <= self.target.most

    @property
    def verdict(self) -> str:
        if not self.full_size:
            return "too small to judge"
        return "met" if self.met else "missed"

    @property
    def spread(self) -> str:
        middle, low, high = (figures.brief(pick(self.values)) for pick in (median, min, max))
        return f"{middle}{self.target.unit} ({low} to {high})"

    @property
    def limit(self) -> str:
        return f"≤ {self.target.most:g}{self.target.unit}"


def outcomes(results: dict[str, Result]) -> Iterator[Outcome]:
    """Of the targets whose workload and servers were run."""
    for target in TARGETS:
        result = results.get(target.workload)
        if not result or not {target.of, target.over or target.of} <= result.rounds.keys():
            continue
        rounds = result.rounds[target.of]
        if target.over:
            rounds = figures.ratios(rounds, result.rounds[target.over])
        yield Outcome(target, [each[target.figure] for each in rounds], result.full_size)


def show(results: dict[str, Result]) -> None:
    if found := list(outcomes(results)):
        print(f"\n{'Roost':46}{'Median (range)':28}{'Rounds':8}Target")
    for each in found:
        print(f"{each.target.title:46}{each.spread:28}{len(each.values):<8}{each.limit:12}{each.verdict}")
