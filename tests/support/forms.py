"""Replies to forms."""

SKIPPED, UNSUPPORTED = {"type": "skipped"}, {"type": "unsupported"}


def given(value):
    return {"type": "answered", "data": {"value": value}}


def submitted(**outcomes):
    answers = [{"question_id": name, "outcome": outcome} for name, outcome in outcomes.items()]
    return {"type": "submitted", "data": {"answers": answers}}


class Shown:
    """The next form that an MCP server shows. Questions go by the names of the server's fields."""

    def __init__(self, session):
        self.event = session.wait("input_requested")
        self.questions = {each["id"].rpartition(".")[2]: each for each in self.event["request"]["questions"]}
        self._session = session

    def reply(self, reply):
        return self._session.client.post(f"{self._session.path}/inputs/{self.event['call_id']}", json=reply)

    def submit(self, **values):
        """Skips the rest."""
        outcomes = {
            name: value if isinstance(value, dict) else given(value) for name, value in values.items()
        }
        return self.reply(
            submitted(**{q["id"]: outcomes.get(name, SKIPPED) for name, q in self.questions.items()})
        )
