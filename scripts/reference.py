"""Writes the parts of docs/reference that the code already knows.

In a page, each part lies between `<!-- generated: NAME -->` and `<!-- end -->`. `PARTS` has the names.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args
from uuid import uuid4

import typer

from roost.app import openapi_document
from roost.cli.commands import roost
from roost.client import Roost
from roost.engine.context import backlog, window
from roost.features.forks import forks
from roost.features.replays import replays
from roost.protocol import attachments, events, forms, sessions, volume, webhooks
from roost.settings import Settings
from roost.vaults import credentials

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support import routes  # noqa: E402

PAGES = sorted(ROOT.glob("docs/reference/*.md"))
GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |\n" for row in [heading, *rows])
    return head + "|---" * len(heading) + "|\n" + "".join(body)


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def size(count: int) -> str:
    unit, name = next(each for each in [(2**30, "GiB"), (2**20, "MiB"), (1, "bytes")] if count % each[0] == 0)
    return f"{count // unit:,} {name}"


def default_of(name: str) -> str:
    match default := Settings.model_fields[name].default:
        case _ if default in (None, [], {}):
            return ""
        case _ if name.endswith("_bytes"):
            return size(default)
        case _ if name.startswith("max_"):
            return f"{default:,}"
        case _:
            return f"`{str(default).lower()}`"


def settings_table(names: Iterable[str], default_heading: str = "Default") -> str:
    flags = {flag.name: flag.opts[0] for flag in typer.main.get_command(roost).commands["serve"].params}
    rows = []
    for name in names:
        spellings = [f"ROOST_{name.upper()}", *([flags[name]] if name in flags else [])]
        description = Settings.model_fields[name].description
        if not description:
            sys.exit(f"Give the setting {name} a docstring.")
        rows.append([listed(spellings), default_of(name), " ".join(description.split())])
    return table(["Setting", default_heading, "Meaning"], rows)


LIMITS = [name for name in Settings.model_fields if name.startswith("max_")]
TIMES = [name for name in Settings.model_fields if name.endswith("_secs")]
OTHER_SETTINGS = [name for name in Settings.model_fields if name not in LIMITS + TIMES]


def fixed_limits() -> str:
    limits = {
        "A message's text": size(sessions.MAX_TEXT_BYTES),
        "A session's unread messages. More get 429": f"{backlog.MAX_MESSAGES}, or {size(backlog.MAX_BYTES)}",
        "The conversation in one model request. More is summarized": size(window.MAX_BYTES),
        "The log that can be forked": size(forks.MAX_LOG_BYTES),
        "The log that can be replayed": size(replays.MAX_LOG_BYTES),
        "Attachments of one message": f"{attachments.MAX_PER_MESSAGE:,}",
        "Attachments of one session": f"{attachments.MAX_PER_SESSION:,}",
        "A path in a volume": f"{size(volume.MAX_PATH_BYTES)}, and {volume.MAX_DEPTH} folders",
        "Characters of an answer in a form": f"{forms.MAX_ANSWER_CHARS:,}",
        "Credentials in a vault": f"{credentials.MAX_PER_VAULT:,}",
        "Webhooks in a workspace": f"{webhooks.MAX_PER_WORKSPACE:,}",
    }
    return table(["What", "At most"], limits.items())


def command_rows(command: Any, path: str) -> Iterator[list[str]]:
    if hasattr(command, "commands"):
        for name, each in command.commands.items():
            yield from command_rows(each, f"{path} {name}")
        return
    arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
    flags = listed(each.opts[0] for each in command.params if each.param_type_name == "option")
    if path == "roost serve":
        flags = "See [Settings](settings.md)"
    yield [f"`{' '.join([path, *arguments])}`", command.help, flags]


def commands() -> str:
    return table(["Command", "Does", "Flags"], command_rows(typer.main.get_command(roost), "roost"))


CALLERS = {
    routes.ANYONE: "anyone",
    routes.USER_OR_KEY: "user or key",
    routes.USER: "user",
    routes.MEMBER: "member",
    routes.WORKSPACE_ADMIN: "workspace admin",
    routes.ADMIN: "admin",
}


def who_may_call(method: str, path: str) -> str:
    """From the table that a test checks against the server, since the OpenAPI document does not say."""
    if path == "/metrics":
        return "`ROOST_METRICS_TOKEN`"
    [route] = [each for each in routes.ROUTES if (each.method, each.url.partition("?")[0]) == (method, path)]
    needs = CALLERS.get(route.needs) or " and ".join(f"`{each}`" for each in (route.needs, *route.also))
    return f"{needs} [`{route.scope}`]" if route.scope else needs


def route_lists() -> str:
    by_tag = defaultdict(list)
    for path, operations in sorted(openapi_document()["paths"].items()):
        methods = defaultdict(list)
        for method in map(str.upper, operations):
            methods[who_may_call(method, path)].append(method)
        callers = "; ".join(f"{', '.join(names)} {who}" for who, names in methods.items())
        tag = next(iter(operations.values()))["tags"][0]
        by_tag[tag].append(f"- `{path.replace('/v1/sessions/{session_id}', 'S')}`: {callers}\n")
    return "\n".join(f"### {tag}\n\n{''.join(lines)}" for tag, lines in sorted(by_tag.items()))


def event_fields() -> str:
    rows = []
    for event in get_args(events.AnyEvent):
        fields = [
            f"[`{name}`]" if field.exclude_if else f"`{name}`"
            for name, field in event.model_fields.items()
            if name not in events.InRun.model_fields
        ]
        rows.append([f"`{event.model_fields['type'].default}`", f"`{event.__name__}`", ", ".join(fields)])
    return table(["Type", "Python class", "Other fields"], rows)


def method_rows(value: object, path: str) -> Iterator[list[str]]:
    """The methods of one object of the client, and then those of each object that it holds."""
    members = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
    yield [f"`{path}`", listed(name for name, member in members.items() if callable(member))]
    for name, member in members.items():
        if not callable(member) and type(member).__module__.startswith("roost.client."):
            yield from method_rows(member, f"{path}.{name}")


def client_methods() -> str:
    with Roost("http://127.0.0.1:8700", api_key="unused") as client:  # nothing here sends a request
        rows = [*method_rows(client.sessions.open(uuid4()), "session"), *method_rows(client, "roost")]
    return table(["On", "Methods"], rows)


PARTS = {
    "settings": lambda: settings_table(OTHER_SETTINGS),
    "times": lambda: settings_table(TIMES, "Seconds"),
    "limits": lambda: settings_table(LIMITS),
    "fixed limits": fixed_limits,
    "commands": commands,
    "routes": route_lists,
    "events": event_fields,
    "methods": client_methods,
}


def refreshed(text: str) -> str:
    return GENERATED.sub(lambda part: f"{part[1]}\n{PARTS[part[2]]()}\n{part[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
