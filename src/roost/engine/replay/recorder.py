"""Makes the recording of a session's log."""

from collections.abc import Iterable

from roost.engine.private_rows import Row, ToolsListed
from roost.engine.replay.recording import Exchange, RecordedCall, RecordedMessage, RecordedReply, Recording
from roost.engine.tools import Tool
from roost.engine.waits.approvals import edit_note
from roost.protocol import events
from roost.protocol.messages import Block, TextBlock, TextData, ToolCallBlock


def record(rows: Iterable[Row]) -> Recording:
    """Messages that no reply saw are left out."""
    exchanges: list[Exchange] = []
    tools: dict[str, Tool] = {}
    unread: list[events.MessageUser] = []
    positions: dict[str, int] = {}  # of the last reply's calls
    notes: dict[str, list[Block]] = {}
    for row in rows:
        match row:
            case ToolsListed():
                tools |= {tool.name: tool for tool in row.tools}
            case events.MessageUser():
                unread.append(row)
            case events.MessageAssistant():
                if seen := [each for each in unread if each.seq <= row.seen_seq]:
                    messages = [
                        RecordedMessage(
                            message=each.message,
                            attachments=each.attachments,
                            sent_by_name=each.sent_by_name,
                            sent_at=each.created_at,
                        )
                        for each in seen
                    ]
                    exchanges.append(Exchange(messages=messages, replies=[]))
                    del unread[: len(seen)]
                uses = [block.data for block in row.message.content if isinstance(block, ToolCallBlock)]
                calls = [RecordedCall(name=use.name, arguments=use.arguments) for use in uses]
                exchanges[-1].replies.append(RecordedReply(seq=row.seq, text=row.message.text, calls=calls))
                positions = {use.id: index for index, use in enumerate(uses)}
            case events.ApprovalResolved(arguments=dict(edited)):
                notes[row.call_id] = [TextBlock(data=TextData(text=edit_note(edited).text))]
            case events.ToolResult():
                content = [*notes.pop(row.call_id, ()), *row.content]
                calls, index = exchanges[-1].replies[-1].calls, positions[row.call_id]
                calls[index] = calls[index].model_copy(update={"content": content, "is_error": row.is_error})
    return Recording(exchanges=exchanges, tools=list(tools.values()))
