"""Today's date, as the model is told it.

The system prompt has the date of the first message, and keeps it. A later day's message starts with a note.
So nothing that was sent ever changes, and the provider's prompt cache stays valid.
"""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from roost.engine.turns import Text, Turn, UserTurn

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Dates(NamedTuple):
    timezone: str | None = None  # None in a session of release 0.1.0, whose model is told no date
    first: date | None = None
    later: tuple[tuple[int, date], ...] = ()  # the seq of each later day's first message

    @property
    def today(self) -> date | None:
        return self.later[-1][1] if self.later else self.first

    def with_message(self, seq: int, sent_at: datetime) -> "Dates":
        if self.timezone is None or (day := sent_at.astimezone(ZoneInfo(self.timezone)).date()) == self.today:
            return self
        return self._replace(later=(*self.later, (seq, day))) if self.first else self._replace(first=day)

    def restarted(self) -> "Dates":
        """For when turns are summarized or dropped, since the latest note may go with them."""
        return Dates(self.timezone, self.today)

    def for_system_prompt(self) -> str | None:
        if self.first is None:
            return None
        today = f"Today is {_written(self.first)} in the time zone {self.timezone}"
        return f"{today}, unless a later note says otherwise."

    def with_notes(self, turns: list[Turn]) -> list[Turn]:
        if not (days := dict(self.later)):
            return turns
        return [
            UserTurn(turn.seq, (Text(f"[Today is {_written(days[turn.seq])}.]"), *turn.parts))
            if turn.seq in days and isinstance(turn, UserTurn)
            else turn
            for turn in turns
        ]


def _written(day: date) -> str:
    return f"{_WEEKDAYS[day.weekday()]}, {day.isoformat()}"
