"""What a replay needs of a session: what people said, what the model answered, and what its calls gave."""

from datetime import datetime

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject, Wire, omitted
from roost.protocol.messages import Attachment, Block, Message


class RecordedCall(Wire):
    name: str
    arguments: JsonObject
    content: list[Block] | None = None  # None if it had no result yet
    is_error: bool = False


class RecordedReply(Wire):
    seq: int
    text: str
    calls: list[RecordedCall]


class RecordedMessage(Wire):
    message: Message
    attachments: list[Attachment]
    sent_by_name: str | None
    sent_at: datetime | None = omitted()


class Exchange(Wire):
    """Messages that the model first saw together, and its replies until it saw more."""

    messages: list[RecordedMessage]
    replies: list[RecordedReply]


class Recording(Wire):
    exchanges: list[Exchange]
    tools: list[Tool]  # every one that was ever listed, as it was last

    def followed_by(self, part: "Recording") -> "Recording":
        """A long recording is logged in parts. A whole exchange has messages and then replies."""
        ours, theirs = self.exchanges, part.exchanges
        if ours and theirs and not (ours[-1].replies and theirs[0].messages):
            messages, replies = ours[-1].messages + theirs[0].messages, ours[-1].replies + theirs[0].replies
            ours, theirs = [*ours[:-1], Exchange(messages=messages, replies=replies)], theirs[1:]
        return self.model_copy(update={"exchanges": ours + theirs, "tools": self.tools + part.tools})
