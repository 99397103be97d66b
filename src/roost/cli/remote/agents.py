"""`roost apply` and `roost agents`."""

from collections.abc import Sequence
from pathlib import Path
from uuid import UUID

from roost.cli.agent_files.names import Names
from roost.cli.agent_files.plan import Change, latest_fields, plan
from roost.cli.agent_files.writing import security_fields, to_yaml
from roost.cli.agent_files.yaml_nodes import read_document
from roost.cli.messages import Exit, Failed, Mistakes
from roost.cli.remote.connection import connected
from roost.cli.terminal.screen import confirm, counted, out, progress, say, table, write, write_json
from roost.client import Conflict, InvalidRequest, Roost
from roost.protocol.agents import Agent
from roost.transcript.escaping import one_line

_COLORS = {"+": "green", "-": "red"}


def list_agents(*, json: bool) -> None:
    with connected() as roost:
        found = roost.agents.list().all()
        if json:
            write_json(found)
        else:
            table(("ID", "VERSION", "NAME"), [(each.id, each.latest_version, each.name) for each in found])


def export_agents(wanted: Sequence[str]) -> None:
    with connected() as roost:
        names = Names(roost)
        agents = [roost.agents.find(name) for name in wanted] or roost.agents.list(order="asc").all()
        entries = [
            {"name": agent.name}
            | latest_fields(roost, names, agent)
            | security_fields(roost.agents.security(agent.id).model_dump())
            for agent in agents
            if agent.latest_version
        ]
        write(to_yaml({"agents": entries}))


def apply(file: Path, *, dry_run: bool, check: bool, yes: bool, json: bool) -> None:
    dry_run = dry_run or check
    if json and not (dry_run or yes):
        raise Failed(Exit.MISTAKE, "With --json, nobody is asked. Add --dry-run, --check or --yes.")
    root = read_document(file)
    with connected() as roost:
        with progress("Comparing"):
            changes = plan(roost, file, root)
        pending = [change for change in changes if change.diff]
        if not json:
            _show(changes)
        ids = {change.declared.name: change.agent and change.agent.id for change in changes}
        if pending and not dry_run:
            if not yes:
                confirm(f"Change {counted(len(pending), 'agent')} at {roost.url}?")
            for change in pending:
                ids[change.declared.name] = _apply_change(roost, change)
                if not json:
                    done = f"published version {change.version}" if change.publishes else "set its security"
                    say(f"{one_line(change.declared.name)}: {done}")
        if json:
            agents = [_summary(change) | {"id": ids[change.declared.name]} for change in changes]
            write_json({"applied": not dry_run, "agents": agents})
        elif dry_run or not pending:
            say(f"{counted(len(pending), 'agent')} would change." if pending else "Nothing to change.")
        if check and pending:
            raise SystemExit(Exit.DIFFERS)


def _show(changes: Sequence[Change]) -> None:
    for change in changes:
        name = one_line(change.declared.name)
        if not change.diff:
            say(f"{name}: unchanged at version {change.version}", "dim")
            continue
        what = f"version {change.based_on} → {change.version}" if change.publishes else "security"
        say(f"{name}: {what if change.agent else 'new'}", "bold")
        for line in change.diff[1:]:
            say("  …" if line.startswith("@@") else f"{line[0]} {line[1:]}", _COLORS.get(line[0], "dim"))
        out.line()


def _summary(change: Change) -> dict[str, object]:
    name, diff = change.declared.name, "\n".join(change.diff)
    return {"name": name, "action": change.action, "version": change.version, "diff": diff}


def _apply_change(roost: Roost, change: Change) -> UUID:
    declared = change.declared
    agent = change.agent or _create(roost, declared.name)
    try:
        if change.publishes:
            roost.agents.publish(
                agent.id,
                declared.config,
                model_provider_id=declared.provider_id,
                based_on_version=change.based_on,
            )
    except InvalidRequest as refusal:
        raise Mistakes(declared.refused(str(refusal))) from None
    except Conflict:
        raise _changed_meanwhile(declared.name) from None
    if change.new_security:
        new = {name: "unset" if value is None else value for name, value in change.new_security.items()}
        roost.agents.set_security(agent.id, **new)  # type: ignore[arg-type]
    return agent.id


def _create(roost: Roost, name: str) -> Agent:
    # The server allows duplicate names, and someone may have made this one while the prompt was open.
    if any(each.name == name for each in roost.agents.list(search=name)):
        raise _changed_meanwhile(name)
    return roost.agents.create(name=name)


def _changed_meanwhile(name: str) -> Failed:
    message = (
        f"Someone changed {one_line(name)} meanwhile, so it was left alone. Apply again to compare anew."
    )
    return Failed(Exit.CONFLICT, message)
