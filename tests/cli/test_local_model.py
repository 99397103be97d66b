import json
import subprocess
import sys

import httpx2
import psutil
import pytest

from roost.models.embedded.hub import DEFAULT_MODEL, Reference, parse_reference
from support.client import PATIENCE, Client, ok, text_of
from support.real_model import QUESTION, TOOL_CALLS_TEMPLATE
from support.server import clean_environment

NOT_A_MODEL = b"GGUF, and then nothing of use"


def starter(roost):
    [agent] = ok(roost.get("/v1/agents"))["items"]
    return agent


def child_of(roost, from_line=0):
    roost.wait_for_output("is loaded", from_line)
    [child] = psutil.Process(roost.process.pid).children()
    return child


def wait_until_gone(process):
    """An orphan stays a zombie where the first process does not reap, as in many containers."""
    for _ in range(PATIENCE * 10):
        try:
            if psutil.wait_procs([process], 0.1)[0] or process.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
    pytest.fail("the model's process is still running")


def test_a_gguf_file_calls_a_tool_and_is_remembered(own_roost, restart, real_model_gguf, mcp, tmp_path):
    template = tmp_path / "saved on Windows.jinja"
    template.write_text(TOOL_CALLS_TEMPLATE.read_text(), encoding="utf-8-sig", newline="\r\n")
    roost = restart(
        own_roost("--local-model", real_model_gguf, "--chat-template", template), local_model_threads=1
    )
    [version] = ok(roost.get(f"/v1/agents/{starter(roost)['id']}/versions"))["items"]
    # The tiny model can only call the first tool that it is shown.
    rules = [{"name": "get_weather", "policy": "allow"}]
    weather = {"name": "weather", "url": mcp.url, "default_policy": "deny", "tools": rules}
    published = {"model_provider_id": version["model_provider_id"], "model": version["config"]["model"]}
    ok(roost.post(f"/v1/agents/{starter(roost)['id']}/versions", json=published | {"mcp": [weather]}))
    session = roost.session(starter(roost))

    assert "Tokyo" in session.ask(QUESTION)

    [result] = session.events("tool_result")
    assert "Tokyo" in text_of(result)


def test_the_child_is_private_returns_after_a_crash_and_dies_with_roost(own_roost, real_model_gguf):
    secrets = {"ANTHROPIC_API_KEY": "made-up", "OPENAI_API_KEY": "made-up", "HF_TOKEN": "made-up"}
    roost = own_roost("--local-model", real_model_gguf, local_model_threads=1, env=secrets)
    child = child_of(roost)
    [address] = [each.laddr for each in child.net_connections() if each.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    assert (
        httpx2.post(f"http://127.0.0.1:{address.port}/v1/chat/completions", trust_env=False).status_code
        == 401
    )
    assert child.cmdline()[-1] == "roost.models.embedded.child"
    assert not secrets.keys() & child.environ().keys()

    printed = len(roost.output)
    child.kill()
    second = child_of(roost, printed)
    [version] = ok(roost.get(f"/v1/agents/{starter(roost)['id']}/versions"))["items"]
    brief = {
        "model_provider_id": version["model_provider_id"],
        "model": version["config"]["model"] | {"max_tokens": 4},
    }
    ok(roost.post(f"/v1/agents/{starter(roost)['id']}/versions", json=brief))
    session = roost.session(starter(roost))
    session.send("Hi")
    assert text_of(session.wait("message_assistant"))

    roost.kill()
    wait_until_gone(second)


def test_a_file_that_will_not_load_fails_runs_with_the_cause(own_roost, real_model_gguf, tmp_path):
    half = tmp_path / "half.gguf"
    with real_model_gguf.open("rb") as whole:
        half.write_bytes(whole.read(3_000_000))
    roost = own_roost("--local-model", half)

    roost.wait_for_output("could not be loaded.*corrupted or incomplete")
    assert "corrupted or incomplete" in roost.session(starter(roost)).ask_and_fail("Hi")["error"]


def test_a_remembered_model_that_is_gone_does_not_stop_the_server(own_roost, restart, tmp_path):
    weights = tmp_path / "small.gguf"
    weights.write_bytes(NOT_A_MODEL)
    roost = own_roost("--local-model", weights)
    weights.unlink()

    restart(roost).wait_for_output(r"not usable.*small\.gguf")


def test_a_hosted_key_takes_over_only_if_it_came_after_the_local_model(own_roost, restart, tmp_path):
    weights, key = tmp_path / "small.gguf", {"ANTHROPIC_API_KEY": "made-up"}
    weights.write_bytes(NOT_A_MODEL)

    roost = restart(own_roost("--local-model", weights), env=key)
    roost.wait_for_output("uses claude")
    assert psutil.Process(roost.process.pid).children() == []

    roost = restart(restart(roost, "--local-model", weights, env=key), env=key)
    roost.wait_for_output("uses small")

    restart(roost, "--local-model", "none", env=key).wait_for_output("uses claude")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.gguf"], "There is no file missing.gguf"),
        (["models/missing.gguf"], "There is no file"),
        (["page.gguf"], "not a GGUF file"),
        (["."], "directory"),
        (["small.gguf", "--chat-template", "missing.jinja"], "chat template missing.jinja"),
        (["nobody/nothing"], "no repository nobody/nothing"),
        (["maker/model/typo.gguf"], "no file typo.gguf"),
        (["maker/model:Q2_K"], "model-F16.gguf, model-Q8_0.gguf"),
        (["maker/original"], "no GGUF file"),
    ],
)
def test_an_unusable_local_model_is_refused_with_the_cause(refusal, hub, tmp_path, arguments, cause):
    (tmp_path / "page.gguf").write_text("<html>")
    (tmp_path / "small.gguf").write_bytes(NOT_A_MODEL)
    hub.repositories["maker/model"] = {"model-F16.gguf": b"", "model-Q8_0.gguf": b""}
    hub.repositories["maker/original"] = {"model.safetensors": b""}

    assert cause in refusal(1, "serve", "--local-model", *arguments, **hub.variables)


def test_a_hub_that_cannot_be_reached_is_named(refusal, hub):
    message = refusal(1, "serve", "--local-model", "default", **hub.variables, HF_HUB_OFFLINE=1)
    assert "Could not download" in message


def test_a_missing_extra_is_named(tmp_path):
    without = "import sys; sys.modules['xllamacpp'] = None; from roost.cli import main; main()"
    command = [sys.executable, "-c", without, "serve", "--port", "0", "--local-model", "small.gguf"]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 1
    assert '"local" extra' in done.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("maker/model", Reference("maker/model", None, None, None)),
        ("hf.co/maker/model:Q8_0", Reference("maker/model", None, None, "Q8_0")),
        ("hf://maker/model/q4/a.gguf", Reference("maker/model", None, "q4/a.gguf", None)),
        ("https://huggingface.co/maker/model", Reference("maker/model", None, None, None)),
        (
            "https://huggingface.co/m/m/resolve/v2/a.gguf?download=true",
            Reference("m/m", "v2", "a.gguf", None),
        ),
        ("models/a.gguf", None),
        ("./models/a.gguf", None),
        ("https://example.com/m/m/a.gguf", None),
    ],
)
def test_references_are_read_as_people_paste_them(text, expected):
    assert parse_reference(text) == expected


def test_a_repository_gives_all_parts_of_its_usual_quantization_once(own_roost, restart, hub):
    parts = ["big-Q4_K_M-00001-of-00002.gguf", "big-Q4_K_M-00002-of-00002.gguf"]
    names = [*parts, "big-Q8_0.gguf", "mmproj-Q4_K_M.gguf", "README.md"]
    hub.repositories["maker/big"] = dict.fromkeys(names, NOT_A_MODEL)

    roost = own_roost("--local-model", "maker/big", env=hub.variables)

    assert sorted(path.name for path in hub.variables["HF_HOME"].rglob("*.gguf")) == parts
    hub.requests.clear()
    restart(roost, "--local-model", "maker/big", env=hub.variables).wait_for_output("uses big-Q4_K_M")
    assert hub.requests == []


def test_on_a_terminal_roost_offers_a_download_and_shows_its_progress(
    terminal, hub, real_model_gguf, command, tmp_path
):
    repository, _, file = DEFAULT_MODEL.rpartition("/")
    hub.repositories[repository] = {file: real_model_gguf.read_bytes()}
    variables = {"ROOST_DATA": tmp_path / "data", "ROOST_LOCAL_MODEL_THREADS": 1, **hub.variables}

    with terminal(**variables) as screen:
        screen.expect(r"Download .*\d GB.*\[Y/n\]")
        assert hub.requests == []
        screen.type("")
        screen.expect(r"Downloading .*\(\d+\.\d MB\)(?s:.*)100%")
        url = screen.expect(r"ready at (\S+)\s")[1]
        screen.expect("is loaded")
        made = json.loads(command("admin", "bootstrap", "--email", "a@example.com", **variables).stdout)
        assert starter(Client(url, made["api_key"]))["name"] == "Starter"

    hub.requests.clear()
    with terminal(**variables) as screen:
        screen.expect("is loaded")
    assert hub.requests == []


def test_a_declined_offer_is_not_made_again(terminal, hub, tmp_path):
    with terminal(ROOST_DATA=tmp_path / "data", **hub.variables) as screen:
        screen.expect(r"\[Y/n\]")
        screen.type("n")
        screen.expect("--local-model default(?s:.*)ready at")

    with terminal(ROOST_DATA=tmp_path / "data", **hub.variables) as screen:
        screen.expect("ready at")
    assert hub.requests == []


def test_no_offer_holds_up_a_server_that_has_a_provider(own_roost, model, terminal, hub):
    roost = own_roost()
    roost.provider(model)
    roost.stop()

    with terminal(ROOST_DATA=roost.data, **hub.variables) as screen:
        screen.expect("ready at")
    assert "no model" not in screen.shown
