"""How a check fails."""


class Broken(AssertionError):
    pass


def require(holds, which, otherwise):
    """`which` is an invariant's number, or the page of the manual that makes the promise."""
    if not holds:
        raise Broken(f"{f'Invariant {which}' if isinstance(which, int) else which}: {otherwise}")
