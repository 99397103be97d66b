"""What a command prints can be watched while it runs."""

from support.shell import Shell
from support.vaults import bearer, vault_with
from support.volume import eventually

SECRET = "sk-live-4f9a8b7c6d5e4f3a2b1c"


def watch(stream, ending, shown=""):
    """What a client shows, once that has this ending."""
    while not shown.endswith(ending):
        frame = stream.until("output")
        shown = frame["text"] if frame["replace"] else shown + frame["text"]
    return shown


def test_output_goes_to_those_who_ask_and_to_late_joiners_and_is_not_stored(roost, model):
    shell = Shell(roost, model)
    session = shell.session
    with session.stream(output=True) as early, session.stream(deltas=True) as unasking:
        shell.begin(r"printf 'one \346\227'; gate two; printf '\245 two'; gate end")
        assert watch(early, "one ") == "one "
        shell.open("two")
        assert watch(early, "two", "one ") == "one 日 two"

        with session.stream(output=True, after_seq=0) as late:
            replayed = late.until("output")
        shell.finish("end")
        unasking.until("run_completed")

    [result] = session.events("tool_result")
    assert replayed == {
        "call_id": result["call_id"],
        "text": "one 日 two",
        "replace": True,
        "truncated": False,
    }
    assert "message_assistant" in [frame.event for frame in late.frames]
    assert late.frames[-1].id is None
    assert "output" not in [frame.event for frame in unasking.frames]
    with session.stream(output=True, after_seq=0) as afterwards:
        afterwards.until("run_completed")
    assert "output" not in [frame.event for frame in afterwards.frames]


def test_a_flood_is_shown_by_its_end_and_waits_for_no_reader(roost, model):
    shell = Shell(roost, model)
    with shell.session.stream(output=True):  # never read
        shell.begin("seq 1500000; touch printed; gate end")
        eventually(lambda: (shell.workspace / "printed").exists())
        with shell.session.stream(output=True) as late:
            shown = watch(late, "\n1500000\n")

        assert late.frames[1].data["truncated"]
        assert max(len(frame.data["text"]) for frame in late.frames[1:]) <= 32_000
        numbers = [int(line) for line in shown.splitlines()[1:]]
        assert numbers == list(range(numbers[0], 1_500_001))
        assert shell.finish("end").endswith("[Exit code 0.]")


def test_a_secret_is_redacted_though_it_is_printed_in_parts(roost, model):
    shell = Shell(roost, model, vaults=[vault_with(roost, "https://mcp.example.com/mcp", bearer(SECRET))])
    with shell.session.stream(output=True) as stream:
        shell.begin(f"printf 'key: {SECRET[:15]}'; gate rest; printf '{SECRET[15:]} ok.'; gate end")
        assert watch(stream, "key: ") == "key: "
        shell.open("rest")

        assert watch(stream, "ok.", "key: ") == "key: [redacted] ok."
    assert shell.finish("end") == "key: [redacted] ok.\n[Exit code 0.]"

    with shell.session.stream(output=True) as stream:
        shell.begin(f"yes {SECRET} | head -n 50000; echo .; gate again")
        shown = watch(stream, "\n.\n")
    head, _, tail = shell.finish("again").removesuffix("[Exit code 0.]").partition("[The middle of")
    for text in (shown, head, tail.partition("\n")[2]):
        assert "[redacted]" in text
        assert set(text) <= set("[redacted]\n.")
