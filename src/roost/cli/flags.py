"""Settings from flags and the environment. A flag wins over its variable."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from roost.cli.errors import BadSetting
from roost.settings import Settings


def read_settings(flags: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in flags.items() if value not in (None, (), [])}
    try:
        return Settings(**given)
    except ValidationError as error:
        # The value is left out of the message, since it may be a secret.
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            raise BadSetting(reason) from None
        name = str(problem["loc"][0])
        source = "--" + name.replace("_", "-") if name in given else "ROOST_" + name.upper()
        raise BadSetting(f"{source}: {reason}") from None
