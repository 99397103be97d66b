"""A job for cron: Starter totals a day's sales. Run it again, and it goes on from where it was."""

import argparse
import hashlib
import sys
from functools import partial
from pathlib import Path

from roost.client import Decline, Deny, Roost, RoostError, RunFailed, events

TASK = "Total these sales by item with Python. Attach the result as totals.csv, and name the best seller."
NOBODY = "Nobody is watching this job. Go on without it."


def total(roost: Roost, sales: Path, folder: Path) -> None:
    # The same file makes the same keys, and so finds the same session and sends no second message.
    key = hashlib.sha256(sales.name.encode() + sales.read_bytes()).hexdigest()
    starter = roost.agents.find("Starter")
    session = roost.sessions.create(starter.id, display_name=sales.name, idempotency_key=f"{key}/session")
    session.send(TASK, files=[sales], idempotency_key=f"{key}/task")

    finish = partial(
        session.wait,
        on_approval=lambda call: Deny(NOBODY),
        on_form=lambda form: Decline(NOBODY),
        timeout_secs=900,
    )
    try:
        reply = finish()
    except RunFailed as failure:
        session.retry(failure.run_id)  # no tool runs twice
        reply = finish()

    folder.mkdir(parents=True, exist_ok=True)
    for event in session.events():
        if isinstance(event, events.AttachmentsAdded):
            for file in event.attachments:
                session.attachments.download(file.id).save(folder / Path(file.name).name)
    print(reply)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sales", type=Path)
    parser.add_argument("folder", type=Path, help="where the agent's files are saved")
    given = parser.parse_args()
    try:
        with Roost() as roost:
            total(roost, given.sales, given.folder)
    except TimeoutError:
        sys.exit("The agent is still working. Run this again to collect its report.")
    except (RoostError, OSError) as error:
        sys.exit(f"No report: {error}")


if __name__ == "__main__":
    main()
