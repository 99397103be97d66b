import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from roost.cli.agent_files.writing import to_yaml
from roost.cli.agent_files.yaml_nodes import read_document
from roost.transcript.escaping import escape_controls
from support.bundles import SKILL_MD, upload_skill, zipped
from support.client import grant, ok
from support.functions import Guest
from support.terminal import ENTER

PAGE = Path(__file__).parents[3] / "docs" / "guides" / "agents.md"
AGENT = """\
agents:
  - name: NAME
    model_provider: NAME
    model:
      model: m
      max_tokens: 1000
      context_window: 200_000
"""
FILE = Path("agents.yaml")


@pytest.fixture
def provider(roost, model, name):
    return roost.provider(model, display_name=name)


@pytest.fixture
def declare(provider, name):
    """Writes an agent with more keys, which begin on line 8, or with `whole` a whole file."""

    def write(more="", whole=AGENT, encoding="utf-8", newline="\n"):
        text = whole + "".join(f"    {line}\n" for line in more.split("\n") if more)
        FILE.write_text(text.replace("NAME", name), encoding=encoding, newline=newline)

    return write


@pytest.fixture
def published(roost, name):
    """The configs of the agent's versions, oldest first. None if there is no such agent."""

    def configs():
        for agent in ok(roost.get("/v1/agents", params={"search": name}))["items"]:
            versions = ok(roost.get(f"/v1/agents/{agent['id']}/versions", params={"order": "asc"}))
            return [version["config"] for version in versions["items"]]
        return None

    return configs


def test_a_skill_that_was_pushed_as_a_zip_is_granted_by_its_name(declare, published, run, name):
    Path("a.zip").write_bytes(zipped({"a/SKILL.md": SKILL_MD.replace("expenses", name)}))
    (skill,) = run("skills", "push", "a.zip", "--json").json
    declare("skills:\n  - name: a\n    skill: NAME")

    run("apply", str(FILE), "--yes")

    assert published()[0]["skills"][0]["skill_id"] == skill["id"]


def test_only_what_changed_is_published_and_only_after_a_yes(declare, published, run, name):
    declare("system_prompt: |\n  Be brief. \n  Be kind.")

    assert "+   Be kind." in run("apply", FILE, "--dry-run").out
    run("apply", FILE, "--check", code=9)
    assert "--yes" in run("apply", FILE, code=2).err
    assert published() is None

    assert f"{name}: published version 1" in run("apply", FILE, "--yes").out
    assert run("apply", FILE).out == f"{name}: unchanged at version 1\nNothing to change.\n"
    declare('attachments: disabled\nmcp: []\nsystem_prompt: "Be brief. \\nBe kind.\\n"')
    run("apply", FILE, "--check")

    declare("system_prompt: |\n  Be brief. \n  Be exact.")
    (change,) = run("apply", FILE, "--yes", "--json").json["agents"]

    assert (change["action"], change["version"]) == ("update", 2)
    assert re.findall(r"^[-+].*", change["diff"], re.MULTILINE) == ["-  Be kind.", "+  Be exact."]
    assert [each["system_prompt"] for each in published()] == [
        "Be brief. \nBe kind.\n",
        "Be brief. \nBe exact.\n",
    ]


def test_origins_change_without_a_version_and_stay_if_left_out(roost, declare, published, run):
    declare()
    (agent,) = run("apply", FILE, "--yes", "--json").json["agents"]

    for more in ("allowed_origins: [https://app.example.com]", ""):
        declare(more)
        run("apply", FILE, "--yes")
        run("apply", FILE, "--check")
        security = ok(roost.get(f"/v1/agents/{agent['id']}/security"))
        assert security == {"allowed_origins": ["https://app.example.com"]}
    assert len(published()) == 1


@pytest.mark.slow
def test_default_token_scopes_are_set_exported_left_alone_and_unset(roost, declare, run):
    origins, scopes = {"allowed_origins": ["*"]}, {"default_token_scopes": ["read", "approve"]}

    for more, expected in [
        ("allowed_origins: ['*']", origins),
        ("default_token_scopes: [read, approve]", origins | scopes),
        ("", origins | scopes),
        ("default_token_scopes: null", origins),
    ]:
        declare(more)
        (agent,) = run("apply", FILE, "--yes", "--json").json["agents"]
        run("apply", FILE, "--check")
        assert (agent["version"], ok(roost.get(f"/v1/agents/{agent['id']}/security"))) == (1, expected)
        assert ("- approve" in run("agents", "export", agent["id"]).out) == (expected != origins)


def test_a_version_published_while_the_question_is_open_is_not_undone(
    roost, provider, declare, published, run, terminal
):
    declare()
    (agent,) = run("apply", FILE, "--yes", "--json").json["agents"]
    declare("system_prompt: Mine")
    asked = terminal("apply", FILE)
    asked.prompt("[y/N]")
    assert "+ system_prompt: Mine" in asked.text

    theirs = published()[0] | {"model_provider_id": provider["id"], "system_prompt": "Theirs"}
    ok(roost.post(f"/v1/agents/{agent['id']}/versions", json=theirs))
    asked.type("y" + ENTER)

    assert asked.finish() == 5
    assert published()[-1]["system_prompt"] == "Theirs"


@pytest.mark.slow
def test_an_exported_agent_applies_as_the_same_config(roost, model, provider, published, run, name):
    skill = upload_skill(roost, {"SKILL.md": SKILL_MD.replace("expenses", name)})
    custom = {"type": "custom", "id": "map", "description": "no", "props": {}, "answer": {"minimum": 1e-7}}
    roost.agent(
        model,
        name=name,
        provider=provider,
        model={"thinking": {"type": "enabled", "budget_tokens": 1024}},
        system_prompt="一行目\r\n\x1b[2J\u202e\n\n",
        mcp=[grant("roost://starter", now="deny")],
        skills=[{"name": "a", "skill_id": skill["skill_id"], "version": {"type": "pinned", "number": 1}}],
        functions=[Guest(roost).grant(network={"type": "allowlist", "hosts": ["a.example"]})],
        volume={"data": {"type": "enabled"}},
        builtin={"ask_user": {"widgets": [{"type": "text"}, custom]}},
    )
    before, exported = published(), run("agents", "export", name).out
    assert f"skill: {name}\n        version: 1\n" in exported
    FILE.write_text(exported, encoding="utf-8")
    run("apply", FILE, "--check")

    (agent,) = run("apply", FILE, "--json", "--dry-run").json["agents"]
    ok(roost.delete(f"/v1/agents/{agent['id']}"))
    run("apply", FILE, "--yes")

    assert published() == before


_TEXT = st.text(" \n\r\t#:-'\"\\|.e01aあ\x1b\x85\xa0\u2028\u202e\ufeff😀", max_size=12)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(text=_TEXT)
@example(text="1e3")
@example(text="nUll")
def test_any_text_is_read_back_as_it_was_written(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "written.yaml"
    value = {"first": text, "last": [text]}
    file.write_bytes(escape_controls(to_yaml(value)).encode())

    assert read_document(file).plain() == value


def test_the_manuals_example_applies(roost, declare, published, run, name):
    (shown,) = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    upload_skill(roost, {"SKILL.md": SKILL_MD.replace("expenses", name)})
    Path("prompts").mkdir()
    Path("prompts/support.md").write_text("Help.")
    declare(whole=re.sub(r"Anthropic|expenses|(?<=name: )(?=Support|Translator)", "NAME", shown))

    run("apply", FILE, "--yes")

    run("apply", FILE, "--check")
    assert published()[0]["model"]["context_window"] == 200_000


def test_a_file_is_the_same_however_it_was_saved(declare, published, run):
    prompt = "system_prompt: |\n  経費を確認する。\n  no"
    declare(prompt)
    run("apply", FILE, "--yes")

    for encoding in ("utf-8-sig", "utf-16", "cp932"):
        declare(prompt, encoding=encoding, newline="\r\n")
        run("apply", FILE, "--check")
    Path("prompt.md").write_text("経費を確認する。\nno\n", encoding="utf-16", newline="\r\n")
    declare("system_prompt_file: prompt.md")
    run("apply", FILE, "--check")
    assert published()[0]["system_prompt"] == "経費を確認する。\nno\n"


MCP = "mcp:\n  - name: a\n    default_policy: allow\n    url: roost://starter\n"
FUNCTION = (
    "functions:\n  - name: f\n    default_policy: allow\n    source:\n      type: platform\n      package: "
)
BOMB = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
IN_KEYS = [
    ("system_prompt: a\nsystem_prompt: b", 9, '"system_prompt" is already given on line 8'),
    ("system_promt: a", 8, 'Is it "system_prompt"?'),
    ("system_prompt: 2024", 8, "put it in quotes"),
    ("system_prompt: Note: be brief", 8, "needs quotes"),
    ('system_prompt: "never closed\nmcp: []', 8, "not YAML"),
    ("system_prompt: !!python/name:os.system", 8, "Tags"),
    ('system_prompt: "a\u2028b"\nmcp: \x1b', 9, "U+001B"),
    ('system_prompt: "\\ud83d"', 8, "half of a character"),
    ("system_prompt_file: absent.md", 8, "No such file"),
    ("mcp:\n\t- a", 9, "tab"),
    ("mcp:\n\u3000- name: a", 9, "full-width space"),
    ("attachments: on", 8, "'enabled' or 'disabled'"),
    ("allowed_origins:\n  - https://a.example\n  - a.example", 10, "allowed_origins[1]"),
    (MCP + "  - name: b\n    url: roost://starter", 12, "mcp[1].default_policy: is required"),
    (MCP + MCP.removeprefix("mcp:\n"), 12, '"a" is taken, on line 9'),
    ("skills:\n  - name: a\n    skill: nameless", 10, 'no skill is named "nameless"'),
    ("mcp: " + "[" * 2000, 8, "nests more than"),
    # Only the server can tell that these are wrong.
    ("  format: openai_chat", 8, "the format of the provider"),
    (MCP + "  - name: b\n    default_policy: allow\n    url: stdio://absent", 14, "mcp:b:"),
    (FUNCTION + "absent", 13, "fn:f:"),
    (FUNCTION + "files\n    http_credentials: [nonsense]", 14, "http_credentials"),
    ("skills:\n  - name: a\n    skill: NAME\n    version: 7", 11, "the newest is 1"),
    ("builtin:\n  ask_user:\n    widgets: [text, text]", 9, "listed twice"),
    (
        "sandboxes:\n  - name: s\n    default_policy: allow\n    environment: {type: platform, release: x}",
        11,
        "sandbox:s:",
    ),
]
IN_FILES = [
    ("", 1, 'needs "agents:"'),
    ("agents:\n  - text\n", 2, "An agent is a mapping"),
    (AGENT + "---\n" + AGENT, 9, "second YAML document"),
    (AGENT + AGENT.removeprefix("agents:\n"), 8, "is taken, on line 2"),
    (AGENT + "agent: {}\n", 8, "not a known key"),
    (AGENT.replace("1000", "1,000"), 6, "model.max_tokens: must be a whole number"),
    (AGENT.replace("provider: NAME", "provider: NAMEs"), 3, "The nearest are"),
    ("x-0: &a0 x\n" + BOMB + AGENT, 8, "too large"),
    ("agents: &a [*a]", 1, "No &a comes before"),
]


@pytest.mark.slow
def test_each_mistake_is_reported_with_its_line(roost, declare, published, run, name):
    upload_skill(roost, {"SKILL.md": SKILL_MD.replace("expenses", name)})
    cases = [((more,), *rest) for more, *rest in IN_KEYS] + [
        (("", whole), *rest) for whole, *rest in IN_FILES
    ]
    wrong = []
    for written, line, words in cases:
        declare(*written)
        said = run("apply", FILE, "--yes", code=2).err
        if not re.fullmatch(rf"Error: agents\.yaml:{line}: .*{re.escape(words)}.*\n", said):
            wrong.append((line, words, said))

    assert wrong == []
    assert published() is None


def test_all_mistakes_are_reported_at_once_and_no_agent_is_published(declare, published, run):
    more = AGENT.removeprefix("agents:\n").replace("name: NAME", "name: NAME {}")
    declare(whole=AGENT + more.format(2) + "      format: openai_chat\n" + more.format(3) + "    mcp: 1\n")

    said = run("apply", FILE, "--yes", code=2).err

    assert re.findall(r"^agents\.yaml:(\d+):", said, re.MULTILINE) == ["14", "21"]
    assert published() is None


def test_a_name_that_two_agents_share_is_a_mistake(roost, declare, run, name):
    for _ in range(2):
        ok(roost.post("/v1/agents", json={"name": name}))
    declare()

    assert "agents.yaml:2: 2 agents on the server are named" in run("apply", FILE, "--yes", code=2).err


def test_a_name_pasted_with_a_no_break_space_does_not_make_a_twin(roost, declare, run, name):
    ok(roost.post("/v1/agents", json={"name": f"{name} desk"}))
    declare(whole=AGENT.replace("name: NAME", "name: NAME\xa0desk"))

    assert "agents.yaml:2: This would be a new agent" in run("apply", FILE, "--yes", code=2).err


def test_a_file_without_a_window_is_published_once(declare, published, run, model):
    model.name, model.context_window = "m", 8192
    settings = "temperature: 1\n      extra_body: {top_k: 5, metadata: {user_id: null}}"
    whole = AGENT.replace("context_window: 200_000", settings)
    declare(whole=whole)

    run("apply", FILE, "--yes")
    model.context_window = 4096
    run("apply", FILE, "--check")

    [config] = published()
    assert config["model"]["context_window"] == 8192
    assert config["model"]["extra_body"] == {"top_k": 5, "metadata": {"user_id": None}}
    declare(whole=whole.replace("model: m", "model: unlisted"))
    assert "model.context_window: is required" in run("apply", FILE, "--yes", code=2).err


def test_a_fallback_names_its_provider_and_takes_its_format(roost, model, declare, published, run, name):
    spare = roost.provider(model, "openai_chat", display_name=f"Spare {name}")
    fallbacks = (
        "fallbacks:\n  - model_provider: {}\n    model: {{model: m, max_tokens: 9, context_window: 99}}"
    )
    declare(fallbacks.format("Spar NAME"))
    (mistake,) = re.findall(r"fallbacks\[0\]\S*", run("apply", FILE, "--yes", code=2).err)
    assert mistake == "fallbacks[0].model_provider:"
    declare(fallbacks.format("NAME"))
    assert ":9: fallbacks[0]: the agent already uses" in run("apply", FILE, "--yes", code=2).err

    declare(fallbacks.format("Spare NAME"))
    run("apply", FILE, "--yes")

    (kept,) = published()[0]["fallbacks"]
    assert (kept["model_provider_id"], kept["model"]["format"]) == (spare["id"], "openai_chat")
    FILE.write_text(exported := run("agents", "export", name).out)
    assert f"- model_provider: Spare {name}" in exported
    run("apply", FILE, "--check")
