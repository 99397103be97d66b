"""What docs/guides/api.md promises."""

from functools import partial

from roost.features.search.queries import find
from simulation.broken import require
from simulation.story import MESSAGES
from support.client import text_of

promised = partial(require, which="docs/guides/api.md")
# What is asked for, and how the messages spell it.
QUERIES = {"ＭＥＳＳＡＧＥ": "<message ", "reply": "<reply ", "本語": "本語"}


def check_index(world):
    """After every commit. It is searched whenever it has changed."""
    select = world.site.witness.execute
    # The rows of other sessions are still to be purged, which `check_end` looks at.
    living = "SELECT session_id, seq FROM {} WHERE session_id NOT IN (SELECT id FROM deletions)"
    indexed = select(living.format("indexed_messages") + " ORDER BY id DESC").fetchall()
    known = indexed + select(living.format("unindexed_messages")).fetchall()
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
    left = """SELECT id_group FROM postings
        WHERE bits & ~(SELECT coalesce(sum(1 << id % 63), 0) FROM indexed_messages
        WHERE id / 63 = id_group)"""
    promised(not select(left).fetchall(), otherwise="a deleted message's terms can still be matched")


def check_end(world):
    queued = world.site.witness.execute("SELECT * FROM unindexed_messages").fetchall()
    promised(not queued, otherwise="a message is never indexed")
    for table in ("events", "indexed_messages"):
        left = f"SELECT 1 FROM {table} WHERE session_id NOT IN (SELECT id FROM sessions)"
        promised(not world.site.witness.execute(left).fetchall(), otherwise=f"{table} is never purged")
