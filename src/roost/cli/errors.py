"""Failures that the person at the command line can put right."""


class CommandError(Exception):
    """The command could not do its work."""

    exit_code = 1


class BadSetting(CommandError):
    """A flag or a variable has a value that cannot be used."""

    exit_code = 2
