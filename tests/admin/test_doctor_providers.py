"""`roost doctor --providers`."""

import json

import pytest

from roost.testing import Call, ScriptedModel, Text, Usage
from support import forked
from support.client import FORMATS, PATIENCE

pytestmark = pytest.mark.one_server


def checked(roost, *flags, **environment):
    """The exit code, and the findings about providers."""
    done = forked.run(["doctor", "--json", *flags], roost.environment | environment, 3 * PATIENCE)
    return done.returncode, [each for each in json.loads(done.stdout)["checks"] if each["name"] == "provider"]


def statuses(finding):
    return [line.partition(".")[0] for line in finding["details"]]


def capable(request):
    match request.transcript[-1]:
        case ("user", _) if request.tools:
            return Call("get_weather", {"city": "Tokyo"})
        case ("image", _):
            return "Red."
        case ("user", "Say OK again."):
            return ["OK", Usage(input=5, cache_read=5000, output=1)]
    return Text("One, ", "two.")


def test_it_tries_each_model_in_use_and_says_what_worked(own_roost):
    roost = own_roost()
    assert [each["status"] for each in checked(roost, "--providers")[1]] == ["warning"]
    with ScriptedModel(respond=capable) as good, ScriptedModel(respond=lambda request: Text("No.")) as poor:
        for format in FORMATS:
            provider = roost.provider(good, format)
            for _ in range(2):
                roost.agent(good, format, provider=provider)
        assert checked(roost) == (0, [])
        assert good.requests == []

        code, findings = checked(roost, "--providers")
        assert [statuses(each) for each in findings] == [
            ["stream: ok", "tool: ok", "image: ok", "cache: ok"]
        ] * 3
        assert (code, len(good.requests)) == (0, 18)

        roost.agent(poor)
        roost.agent(poor, provider=roost.provider(poor, api_key="a-wrong-key"))
        roost.provider(poor)
        code, (*_, weak, locked_out, unused) = checked(roost, "--providers")
        poor.refusals.clear()
    assert statuses(weak) == ["stream: warning", "tool: failed", "image: warning", "cache: warning"]
    assert (code, statuses(locked_out), unused["status"]) == (1, ["stream: failed"], "skipped")
    assert "a-wrong-key" not in str(locked_out)


def test_it_reaches_only_what_the_server_may(own_roost, model):
    roost = own_roost()
    roost.agent(model)
    code, (finding,) = checked(roost, "--providers", ROOST_ALLOW_PRIVATE="")
    assert (code, model.requests) == (1, [])
    assert "--allow-private" in finding["details"][0]


@pytest.mark.slow
def test_it_holds_the_exchanges_with_llama_cpp(own_roost, real_model):
    roost = own_roost()
    small = {"model": real_model.name, "context_window": 1024, "max_tokens": 40}
    roost.agent(real_model, "openai_chat", model=small)
    _, (finding,) = checked(roost, "--providers")
    assert statuses(finding) == ["stream: ok", "tool: ok", "image: warning", "cache: ok"], finding
