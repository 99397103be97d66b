"""What docs/search.md promises."""

from functools import partial

from roost.sessions.search.finding import find
from simulation.broken import require
from simulation.story import MESSAGES
from support.client import text_of

promised = partial(require, which="docs/search.md")
# What is asked for, and how the messages spell it.
QUERIES = {"ＭＥＳＳＡＧＥ": "<message ", "reply": "<reply ", "本語": "本語"}


def check_index(world):
    """After every commit. It is searched whenever it has changed."""
    select = world.site.witness.execute
    indexed = select("SELECT session_id, seq FROM indexed_messages ORDER BY id DESC").fetchall()
    known = indexed + select("SELECT session_id, seq FROM unindexed_messages").fetchall()
    said = {
        (story.id.hex, row["seq"]): text_of(row)
        for story in world.living
        if not story.is_replay
        for row in story.of(*MESSAGES)
    }
    promised(len(set(known)) == len(known), otherwise="a message is in the index twice")
    promised(said.keys() >= set(known), otherwise="the index has what no living session said")
    worded = {place for place, text in said.items() if text.strip()}
    promised(worded <= set(known), otherwise="a message is neither indexed nor queued")
    if indexed == world.indexed:
        return
    world.indexed = indexed
    for query, spelled in QUERIES.items():
        hits = world.site.read(find, world.caller.workspace_id, query, len(said) + 1, None).items
        found = [(hit.session_id.hex, hit.seq) for hit in hits]
        expected = [place for place in indexed if spelled in said[place]]
        world.reached["search hit"] += len(found)
        promised(found == expected, otherwise=f"{query} finds {found}, and is in {expected}")
    left = "SELECT rowid FROM message_terms('message OR reply') EXCEPT SELECT id FROM indexed_messages"
    promised(not select(left).fetchall(), otherwise="a deleted message's terms can still be matched")


def check_end(world):
    queued = world.site.witness.execute("SELECT * FROM unindexed_messages").fetchall()
    promised(not queued, otherwise="a message is never indexed")
