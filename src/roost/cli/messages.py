"""What the person at the command line is told."""


def tell(message: str) -> None:
    print(message, flush=True)


class CommandError(Exception):
    """The command could not do its work."""

    exit_code = 1


class BadSetting(CommandError):
    """A flag or a variable has a value that cannot be used."""

    exit_code = 2
