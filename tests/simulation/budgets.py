"""What docs/guides/usage.md promises. Spending is added up from the rows of usage, which no budget reads."""

from functools import partial

from simulation.broken import require

promised = partial(require, which="docs/guides/usage.md")
MEASURES = ("tokens", "cost", "model_calls")
_SUMS = """SELECT total(input_tokens + cache_read_tokens + cache_write_tokens + output_tokens), total(cost),
    count(input_tokens) FROM usage WHERE """


def spent(world, story):
    """With no `story`, by the workspace in this month."""
    month = world.clock.now().replace(day=1, hour=0, minute=0, second=0)
    where, value = (
        ("session_id = ?", story.id.hex) if story else ("accounted_at >= ?", month.timestamp() * 1000)
    )
    sums = world.site.witness.execute(_SUMS + where, [value]).fetchone()
    return dict(zip(MEASURES, map(int, sums), strict=True))


def limits(world, story):
    query = "SELECT most_tokens, most_cost, most_model_calls FROM budgets WHERE id = ?"
    found = world.site.witness.execute(query, [(story.id if story else world.caller.workspace_id).hex])
    return {name: most for row in found for name, most in zip(MEASURES, row, strict=True) if most is not None}


def _is_reached(world, story):
    return any(
        spent(world, whose)[name] >= most
        for whose in (story, None)
        for name, most in limits(world, whose).items()
    )


def note(world, story):
    """A server acts on what it has read, and a commit may come in between."""
    if _is_reached(world, story):
        story.has_run_out = True
    else:
        story.has_had_room = True


def check_request(world, exchange):
    story = exchange.story
    if not exchange.is_for_summary:
        promised(not _is_reached(world, story), otherwise="a model call began with its budget reached")
    elif not exchange.is_stale:  # a commit comes between a summary's check and its request
        promised(story.has_had_room, otherwise="a summary began with its budget reached")


def check_failure(world, story):
    world.reached["budget reached"] += 1
    promised(story.has_run_out, otherwise="a run failed for a budget that it had not reached")
