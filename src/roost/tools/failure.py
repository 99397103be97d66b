"""The error of every tool. It has a module of its own so that the checker's process imports little."""


class Failure(Exception):
    """A listing or a call failed. The message is whole sentences, for people and for the model."""

    notes: tuple[str, ...] = ()  # for `Output.notes`
