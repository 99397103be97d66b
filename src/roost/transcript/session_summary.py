"""The facts about a session that are shown above its log."""

from datetime import tzinfo

from roost.protocol.sessions import HIDDEN_CREATOR, Session, SessionState, UserCreator


def summary(info: Session, zone: tzinfo | None) -> dict[str, str]:
    """With no `zone`, the time is this machine's."""
    by = info.created_by
    creator = (by.display_name or by.primary_email) if isinstance(by, UserCreator) else f"the key {by.label}"
    made_by = "" if by == HIDDEN_CREATOR else f" by {creator or 'a former member'}"
    origins = {"Fork": info.forked_from, "Replay": info.replay_of}
    return {
        "Id": str(info.id),
        **{kind: f"of {origin}" for kind, origin in origins.items() if origin},
        "Agent": f"{info.agent_name}, version {info.agent_version}",
        "Created": f"{info.created_at.astimezone(zone):%Y-%m-%d %H:%M %Z}{made_by}",
        "State": state_of(info),
    }


def marked_name(info: Session) -> str:
    """Marks a fork or a replay, since it usually has its original's name."""
    mark = "(replay)" if info.replay_of else "(fork)" if info.forked_from else ""
    return " ".join(filter(None, (info.display_name, mark)))


def state_of(info: Session) -> SessionState:
    return "waiting" if info.waiting_for else "working" if info.status == "active" else "idle"
