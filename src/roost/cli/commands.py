"""Commands and their flags. The server is imported only once a command runs, which keeps --help quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from roost.cli.messages import CommandError
from roost.cli.remote.commands import commands as remote_commands
from roost.transcript.escaping import escape_controls

roost = typer.Typer(
    help="Roost, a self-hosted server for AI agent sessions.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
admin = typer.Typer(help="Work on the data directly, with or without a running server.", no_args_is_help=True)
roost.add_typer(remote_commands)
roost.add_typer(admin, name="admin")

Data = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where Roost keeps its data.  [default: roost-data]")
]
DatabaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="A postgresql:// database to use instead of SQLite.")
]
PublicUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where people reach Roost, if it is behind a proxy.")
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"roost {version('roost')}")
        raise typer.Exit


@roost.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the release.")
    ] = False,
) -> None:
    pass


@roost.command(epilog="Each flag is also an environment variable: --data is ROOST_DATA.")
def serve(
    context: typer.Context,
    data: Data = None,
    database_url: DatabaseUrl = None,
    role: Annotated[
        str | None,
        typer.Option(metavar="ROLE", help="In a cluster: api, worker or all.  [default: all]"),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The address to listen on.  [default: 127.0.0.1]")
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="The port; 0 picks a free one.  [default: 8700]")
    ] = None,
    public_url: PublicUrl = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another host name to answer to. Repeatable.")
    ] = None,
    allow_private: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST[:PORT]",
            help="A private host or CIDR range that model provider and MCP URLs may reach. Repeatable.",
        ),
    ] = None,
    allow_private_for_tools: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST[:PORT]", help="The same, for URLs that a tool chooses. Repeatable."),
    ] = None,
    model_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Your own model server. Its key is read from ROOST_MODEL_API_KEY."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The starter agent's model, at that server or provider."),
    ] = None,
    model_format: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="openai_chat (the default for --model-url), openai_responses or anthropic."
        ),
    ] = None,
    context_window: Annotated[
        int | None, typer.Option(metavar="TOKENS", help="How much the starter agent's model can hold.")
    ] = None,
    mcp: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=URL", help="An MCP server for the starter agent. Repeatable."),
    ] = None,
    mcp_servers: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A JSON file of local MCP servers, which agents grant as stdio://NAME."
        ),
    ] = None,
    local_model: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help='Run a model here: a GGUF file, a Hugging Face reference, "default" or "none". Remembered.',
        ),
    ] = None,
    local_model_threads: Annotated[
        int | None,
        typer.Option(metavar="N", help="CPU threads for the local model.  [default: one per core]"),
    ] = None,
    chat_template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Jinja template to replace the local model's own.")
    ] = None,
) -> None:
    """Serve the API and the console."""
    from roost.cli.flags import for_serving, read_settings

    settings = for_serving(read_settings(context.params))
    # Imported objects live for ever, so the garbage collector need not scan them.
    gc.disable()
    from roost.cli import server

    gc.freeze()
    gc.enable()
    server.run(settings)


@roost.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write. It must not exist.")],
    data: Data = None,
    database_url: DatabaseUrl = None,
    without_key: Annotated[bool, typer.Option("--without-key", help="Do not write FILE.key.")] = False,
) -> None:
    """Write all the data to one file. The server may be running."""
    from roost.cli.backup import make_backup
    from roost.cli.flags import read_settings

    make_backup(read_settings({"data": data, "database_url": database_url}), file, with_key=not without_key)


@roost.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that roost backup wrote.")],
    data: Data = None,
    database_url: DatabaseUrl = None,
    key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The master key, if the backup does not hold it.")
    ] = None,
    resume_runs: Annotated[
        bool,
        typer.Option("--resume-runs", help="Keep open runs. Only if no server has run since the backup."),
    ] = False,
) -> None:
    """Make a new data directory from a backup."""
    from roost.cli.backup import restore_backup
    from roost.cli.flags import read_settings

    settings = read_settings({"data": data, "database_url": database_url})
    restore_backup(settings, file, key_file=key_file, resume_runs=resume_runs)


@roost.command()
def doctor(
    data: Data = None,
    database_url: DatabaseUrl = None,
    repair: Annotated[bool, typer.Option("--repair", help="Make derived tables agree with the log.")] = False,
    providers: Annotated[
        bool,
        typer.Option("--providers", help="Hold short, paid exchanges with each model that an agent uses."),
    ] = False,
    allow_private: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="For --providers, as the server has it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Check the set-up and the data. The server may be running."""
    from roost.cli.doctor import run_checks
    from roost.cli.flags import read_settings

    settings = read_settings({"data": data, "database_url": database_url, "allow_private": allow_private})
    if not run_checks(settings, repair=repair, providers=providers, as_json=as_json):
        raise typer.Exit(1)


@roost.command(epilog="ROOST_DATABASE_URL, ROOST_BLOB_URL and ROOST_VOLUME_DIR say where it goes.")
def migrate_to_cluster(
    data: Data = None,
    from_database_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="ROOST_FROM_DATABASE_URL",
            help="The server's database, if it is PostgreSQL.",
        ),
    ] = None,
) -> None:
    """Copy a stopped server's data to a cluster, and verify it."""
    from roost.cli.flags import read_settings
    from roost.cli.migrate_to_cluster import migrate_to_cluster

    migrate_to_cluster(read_settings({"data": data}), from_database_url)


@admin.command()
def bootstrap(
    email: Annotated[
        str, typer.Option(metavar="ADDRESS", envvar="ROOST_EMAIL", help="The administrator's email address.")
    ],
    data: Data = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Create the administrator and a workspace if absent, and print credentials as JSON."""
    from roost.cli.admin import print_credentials
    from roost.cli.flags import read_settings

    print_credentials(read_settings({"data": data, "database_url": database_url}), email)


@admin.command()
def reset_password(
    email: Annotated[str, typer.Option(metavar="ADDRESS", help="The member's email address.")],
    data: Data = None,
    database_url: DatabaseUrl = None,
    public_url: PublicUrl = None,
) -> None:
    """Sign a member out everywhere, and print a one-time link that sets a new password."""
    from roost.cli.admin import print_reset_link
    from roost.cli.flags import read_settings

    print_reset_link(
        read_settings({"data": data, "database_url": database_url, "public_url": public_url}), email
    )


@admin.command()
def rotate_key(data: Data = None, database_url: DatabaseUrl = None) -> None:
    """Encrypt every stored secret under a new master key."""
    from roost.cli.flags import read_settings
    from roost.cli.rotate_key import rotate_key

    rotate_key(read_settings({"data": data, "database_url": database_url}))


@admin.command()
def end_open_runs(data: Data = None, database_url: DatabaseUrl = None) -> None:
    """After restoring the database by other means: end its open runs, so that none repeats a call."""
    from roost.cli import backup
    from roost.cli.flags import read_settings

    backup.end_open_runs(read_settings({"data": data, "database_url": database_url}))


def main() -> None:
    try:
        roost(prog_name="roost")
    except CommandError as error:
        print(f"Error: {escape_controls(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
