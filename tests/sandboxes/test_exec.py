"""An agent runs commands in its sandbox."""

import pytest

from roost.testing import ScriptedModel
from support.box import EXEC, box_grant
from support.bundles import SKILL_MD, bundle, entry, skill_grant
from support.client import error, ok
from support.shell import Shell
from support.volume import eventually

MIB = 2**20


@pytest.mark.both_databases
def test_a_command_gives_its_output_and_exit_code_whatever_bytes_it_prints(roost, model):
    shell = Shell(roost, model)

    assert shell.use("exec", command="pwd; echo 日本語 >&2") == ("/workspace\n日本語\n[Exit code 0.]", False)
    assert shell.use("exec", command="cat; exit 3") == ("[Exit code 3.]", True)
    assert shell.run(r"printf 'a\377\000b\346'") == "a\ufffd\0b\ufffd\n[Exit code 0.]"
    assert "U+0000" in shell.run("echo \0")
    assert "120,000 bytes" in shell.run("#" * 120_001)
    [offered] = model.requests[0].body["tools"]
    assert offered["name"] == EXEC
    assert "/workspace" in offered["description"]
    assert "no network" in offered["description"]


def test_long_output_keeps_both_ends(roost, model):
    text = Shell(roost, model).run("seq 1000000")

    assert text.startswith("1\n2\n3\n")
    assert text.endswith("999999\n1000000\n[Exit code 0.]")
    assert "The middle of 6,888,896 bytes" in text
    assert "The result was cut" not in text
    assert 90_000 < len(text) <= 100_000


def test_stop_kills_the_command_and_spares_what_earlier_ones_left(roost, model):
    shell = Shell(roost, model)
    shell.run("sleep infinity >/dev/null 2>&1 & echo $! > left")
    shell.begin("echo $$ > running; gate never")
    eventually(lambda: (shell.workspace / "running").exists())

    shell.session.cancel()

    gone = "while kill -0 $(cat running) 2>/dev/null; do sleep 0.02; done"
    assert shell.run(f"{gone}; kill -0 $(cat left)", timeout_secs=30) == "[Exit code 0.]"


def test_runaway_commands_are_stopped_while_another_session_answers(own_roost, model):
    server = own_roost(
        max_sandbox_processes=32,
        max_sandbox_memory_bytes=128 * MIB,
        max_sandbox_disk_bytes=16 * MIB,
        max_sandbox_output_bytes=4 * MIB,
    )
    hog = "import signal; held = b'x' * 2**26; signal.pause()"
    runaways = {
        "limit on output": "yes",
        "limit on processes": "bash -c 'while :; do sleep infinity & done'",
        "limit on memory": f'for n in $(seq 8); do python3 -c "{hog}" & done; wait',
        "limit on disk": "while :; do head -c 1M /dev/zero > $(mktemp -p .); done",
    }
    with ScriptedModel(respond=lambda request: ["Still here."]) as other_model:
        other, shell = server.chat(other_model), Shell(server, model)
        assert "time limit of 0.2 seconds" in shell.run("echo begun; while :; do :; done", timeout_secs=0.2)
        for limit, command in runaways.items():
            shell.begin(command)
            model.reply("Done.")
            assert other.ask("Are you there?") == "Still here."
            result = shell.session.wait("tool_result")
            shell.session.wait("run_completed")

            assert result["is_error"]
            assert limit in result["content"][-1]["data"]["text"][-200:]
        assert shell.run("rm tmp.*; echo well") == "well\n[Exit code 0.]"


def test_a_skills_scripts_run_and_cannot_be_changed(roost, model):
    files = {"SKILL.md": SKILL_MD, "scripts/total.sh": "#!/bin/sh\necho 合計 $1\n"}
    skill = ok(roost.post("/v1/skills", content=bundle(files, entry("marked", mode=0o755))), 201)
    shell = Shell(roost, model, skills=[skill_grant(skill)])

    assert shell.run("cd /skills/expenses; ./marked && scripts/total.sh 5") == "合計 5\n[Exit code 0.]"
    assert "Read-only file system" in shell.run("touch /skills/expenses/new")
    assert ["/skills/expenses" in tool["description"] for tool in model.requests[0].body["tools"]] == [
        True
    ] * 2


def publish(server, model, grant):
    agent = server.agent(model)
    config = {"format": "anthropic", "model": model.name, "max_tokens": 1024, "context_window": 200_000}
    version = {"model_provider_id": server.provider(model)["id"], "model": config, "sandboxes": [grant]}
    return server.post(f"/v1/agents/{agent['id']}/versions", json=version)


def test_an_unknown_release_is_refused_at_publish(roost, model):
    grant = box_grant() | {"environment": {"type": "platform", "release": "1999"}}

    assert 'no release "1999". It offers: 2026.' in error(publish(roost, model, grant), 400)["message"]


@pytest.mark.one_server("an API node starts no trial sandbox")
def test_a_server_that_cannot_isolate_refuses_to_publish_and_says_why(own_roost, model, tmp_path):
    server = own_roost(env={"PATH": tmp_path})

    assert "need bubblewrap" in error(publish(server, model, box_grant()), 400)["message"]
