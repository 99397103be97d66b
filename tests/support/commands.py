"""`roost` commands on a data directory that need have no server."""

import json
import re

from support import forked
from support.client import PATIENCE
from support.server import clean_environment


def roost_command(*arguments, code=0, env=None, **settings):
    named = {f"ROOST_{name.upper()}": value for name, value in settings.items() if value is not None}
    done = forked.run(list(map(str, arguments)), clean_environment(**named, **(env or {})), PATIENCE)
    assert code in (None, done.returncode), done.stdout + done.stderr
    return done


def refused(*arguments, **settings):
    """The one line with which it fails."""
    said = roost_command(*arguments, code=1, **settings).stderr
    assert re.fullmatch(r"Error: .+\n", said), said
    return said


class Report(dict):
    """The doctor's checks, by name."""

    @property
    def failed(self):
        return {name: check for name, check in self.items() if check["status"] == "failed"}


def doctor(*arguments, **settings):
    done = roost_command("doctor", "--json", *arguments, code=None, **settings)
    assert done.stdout, done.stderr
    printed = json.loads(done.stdout)
    report = Report((check["name"], check) for check in printed["checks"])
    assert (done.returncode, printed["ok"]) == ((1, False) if report.failed else (0, True))
    return report
