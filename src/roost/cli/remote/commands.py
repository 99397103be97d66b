"""The commands that use a running server. Each imports its work as it runs, so --help is quick."""

from pathlib import Path
from typing import Annotated, Literal
from uuid import UUID

import typer

commands = typer.Typer()
sessions = typer.Typer(help="List, show, tail, export, replay and delete sessions.", no_args_is_help=True)
agents = typer.Typer(help="List agents, or write them as YAML.", no_args_is_help=True)
commands.add_typer(sessions, name="sessions")
commands.add_typer(agents, name="agents")

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Url = Annotated[
    str | None, typer.Argument(metavar="[URL]", help="By default ROOST_URL, or else the latest login's.")
]
Session = Annotated[str, typer.Argument(metavar="SESSION", help="Its id.")]


@commands.command(epilog="Without a terminal, the password or the key is read from standard input.")
def login(
    url: Url = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Your email address.")] = None,
    workspace: Annotated[str | None, typer.Option(metavar="NAME", help="If you are in several.")] = None,
    with_key: Annotated[bool, typer.Option("--with-key", help="Save an API key that you have.")] = False,
) -> None:
    """Sign in to a server, and save a key for the other commands."""
    from roost.cli.remote.login import log_in

    log_in(url, email=email, workspace=workspace, with_key=with_key)


@commands.command()
def logout(url: Url = None) -> None:
    """Forget a server's saved key."""
    from roost.cli.remote.login import log_out

    log_out(url)


@commands.command(epilog="Without a terminal, it sends one message and prints the reply.")
def chat(
    agent: Annotated[
        str | None, typer.Argument(metavar="[AGENT]", help="Its name or id, if there are several.")
    ] = None,
    session: Annotated[
        str | None, typer.Option("--session", "-s", metavar="SESSION", help="Go on with this session.")
    ] = None,
    message: Annotated[
        str | None,
        typer.Option("--message", "-m", metavar="TEXT", help="Send this, and leave after the run."),
    ] = None,
    attach: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="For the first message. Repeatable."),
    ] = None,
    vault: Annotated[
        list[UUID] | None, typer.Option(metavar="ID", help="A vault for the new session. Repeatable.")
    ] = None,
    json: Json = False,
) -> None:
    """Talk to an agent."""
    from roost.cli.remote.chat import chat

    chat(agent, session=session, message=message, files=attach or [], vaults=vault or [], json=json)


@commands.command()
def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="YAML, such as roost agents export writes.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the difference.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="The same, but exit with 9 if there is one.")
    ] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Publish the agents in a file that have changed."""
    from roost.cli.remote.agents import apply

    apply(file, dry_run=dry_run, check=check, yes=yes, json=json)


@agents.command("list")
def list_agents(json: Json = False) -> None:
    """List the workspace's agents."""
    from roost.cli.remote.agents import list_agents

    list_agents(json=json)


@agents.command("export")
def export_agents(
    names: Annotated[list[str] | None, typer.Argument(metavar="[AGENT]...", help="By default, all.")] = None,
) -> None:
    """Print agents as YAML for roost apply."""
    from roost.cli.remote.agents import export_agents

    export_agents(names or [])


@sessions.command("list")
def list_sessions(
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's.")] = None,
    state: Annotated[
        Literal["idle", "working", "waiting"] | None, typer.Option(help="Waiting is for a person.")
    ] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Part of its name.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="0 lists them all.")] = 50,
    json: Json = False,
) -> None:
    """List sessions, newest first."""
    from roost.cli.remote.sessions import list_sessions

    list_sessions(agent=agent, state=state, search=search, limit=limit, json=json)


@sessions.command()
def show(session: Session, json: Json = False) -> None:
    """Print a session's conversation."""
    from roost.cli.remote.sessions import show

    show(session, json=json)


@sessions.command()
def tail(
    session: Session,
    last: Annotated[
        int, typer.Option("--last", "-n", metavar="N", min=0, help="Earlier events to show.")
    ] = 20,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Leave once no run is open.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Watch a session as it goes on."""
    from roost.cli.remote.sessions import tail

    tail(session, last=last, until_idle=until_idle, json=json)


@sessions.command()
def export(
    session: Session,
    format: Annotated[
        Literal["jsonl", "markdown"] | None, typer.Option(help="By default jsonl, unless FILE ends in .md.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
) -> None:
    """Write a session as JSON Lines or Markdown."""
    from roost.cli.remote.export import export

    markdown = format == "markdown" if format else bool(output and output.suffix.lower() == ".md")
    export(session, markdown=markdown, output=output)


@sessions.command(
    epilog="It exits with 9 if a replay makes other tool calls, and with 7 if one does not finish."
)
def replay(
    sessions: Annotated[list[str], typer.Argument(metavar="SESSION...", help="Their ids.")],
    version: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Of each one's agent. By default, the latest.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Count other words as a difference too.")] = False,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="How many at once.")] = 4,
    keep: Annotated[bool, typer.Option("--keep", help="Keep the replays that agree too.")] = False,
    json: Json = False,
) -> None:
    """Play sessions to an agent version, with no tool running, and compare."""
    from roost.cli.remote.replay import replay

    replay(sessions, version=version, text=text, jobs=jobs, keep=keep, json=json)


@sessions.command()
def delete(
    sessions: Annotated[list[str], typer.Argument(metavar="SESSION...", help="Their ids.")],
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Stop sessions, and delete them for good."""
    from roost.cli.remote.sessions import delete

    delete(sessions, yes=yes, json=json)


def _add_packages(kind: Literal["skill", "function"]) -> None:
    group = typer.Typer(help=f"List {kind}s, or push them from folders or zips.", no_args_is_help=True)
    commands.add_typer(group, name=f"{kind}s")

    @group.command("list", help=f"List the workspace's {kind}s.")
    def list_packages(json: Json = False) -> None:
        from roost.cli.remote.packages import list_packages

        list_packages(kind, json=json)

    @group.command(help=f"Upload each folder, zip or .tar.gz whose {kind} is new or has changed.")
    def push(
        paths: Annotated[list[Path], typer.Argument(metavar="PATH...", exists=True)],
        force: Annotated[
            bool, typer.Option("--force", help="Make a version even of the same files.")
        ] = False,
        json: Json = False,
    ) -> None:
        from roost.cli.remote.packages import push

        push(kind, paths, force=force, json=json)


_add_packages("skill")
_add_packages("function")
