"""`kill -9` on a busy server, again and again. Exits with 1 if a promise of docs/reliability.md is broken."""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import Counter

SHOWN_VIOLATIONS = 40


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kill-secs", type=float, help="begin no kill after this long")
    parser.add_argument("--patience", type=float, default=120, help="seconds until an open run is stuck")
    parser.add_argument("--database-url", help="an empty PostgreSQL database, in place of SQLite")
    return parser.parse_args()


def main() -> int:
    # Every forked server imports this module again, and has no use for these.
    from support.chaos.deployment import OneServer
    from support.chaos.run import run
    from support.server import Server

    options, began = vars(_options()), time.monotonic()

    def progress(kills: int) -> None:
        print(f"Kill {kills} at {time.monotonic() - began:.0f} s", file=sys.stderr)

    with tempfile.TemporaryDirectory() as data:
        server = Server(data, database_url=options.pop("database_url"))
        try:
            report = asyncio.run(run(OneServer(server), progress=progress, **options))
        finally:
            server.stop()
    if "Traceback" in (output := "".join(server.output)):
        print(output, file=sys.stderr)
        report.violations.append("surprise: the server printed a traceback")

    print(f"{report.kills} of {options['kills']} kills in {time.monotonic() - began:.0f} s")
    for activity, kills in report.hit.most_common():
        print(f"{kills:8} kills with a {activity} under way")
    for name, total in report.totals.items():
        print(f"{total:8} {name}")
    kinds = Counter(violation.partition(":")[0] for violation in report.violations)
    for kind, count in kinds.most_common():
        print(f"{count:8} violations of the kind {kind!r}")
    print(f"{len(report.violations):8} violations", *report.violations[:SHOWN_VIOLATIONS], sep="\n")
    return int(bool(report.violations) or report.kills < options["kills"])


if __name__ == "__main__":
    sys.exit(main())
