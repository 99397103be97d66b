"""The clouds' real host names, which no test can serve, and the life of a token."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.models.call import Endpoint
from roost.models.client import ADAPTERS
from roost.models.cloud import addresses, tokens
from roost.models.failures import Fault

INVOKE = "/model/m/invoke-with-response-stream"
PLACE = "/v1/projects/p/locations/l"
PREDICT = "/publishers/anthropic/models/m:streamRawPredict"


@pytest.mark.parametrize(
    ("base", "format", "cloud", "added"),
    [
        ("bedrock-runtime.eu-west-1.amazonaws.com", "anthropic", "bedrock", INVOKE),
        ("vpce-1.bedrock-runtime.eu-west-1.vpce.amazonaws.com", "anthropic", "bedrock", INVOKE),
        ("bedrock-runtime.eu-west-1.amazonaws.com/anthropic", "anthropic", "bedrock", "/v1/messages"),
        ("bedrock-mantle.eu-west-1.api.aws", "anthropic", "bedrock", "/anthropic/v1/messages"),
        ("bedrock-mantle.eu-west-1.api.aws/v1", "openai_responses", "bedrock", "/responses"),
        (f"us-east5-aiplatform.googleapis.com{PLACE}", "anthropic", "vertex", PREDICT),
        (f"aiplatform.eu.rep.googleapis.com{PLACE}", "anthropic", "vertex", PREDICT),
        (f"aiplatform.googleapis.com{PLACE}/endpoints/openapi", "openai_chat", "vertex", "/chat/completions"),
        ("acme.openai.azure.com", "openai_responses", "azure", "/openai/v1/responses"),
        ("acme.openai.azure.com/openai/v1", "openai_chat", "azure", "/chat/completions"),
        ("acme.services.ai.azure.com/anthropic", "anthropic", "azure", "/v1/messages"),
        ("generativelanguage.googleapis.com/v1beta/openai", "openai_chat", None, "/chat/completions"),
        ("bedrock-runtime.eu-west-1.amazonaws.com.example", "anthropic", None, "/v1/messages"),
    ],
)
def test_a_cloud_is_known_by_its_host(base, format, cloud, added):
    endpoint = Endpoint("Acme", f"https://{base}", "key")

    assert addresses.cloud_of(endpoint) == cloud
    assert str(addresses.url_of(endpoint, format, ADAPTERS[format], "m")) == endpoint.base_url + added
    assert addresses.aws_region(endpoint) == ("eu-west-1" if cloud == "bedrock" else None)


async def test_a_token_is_shared_renewed_early_and_kept_while_renewal_fails(monkeypatch):
    class Clock:
        now = time.time()

        def time(self):
            return self.now

    monkeypatch.setattr(tokens, "time", clock := Clock())
    outcomes = [
        "first",
        Fault("provider_unavailable", "is down"),
        "second",
        Fault("provider_auth", "refused"),
    ]

    def fetch():
        if isinstance(outcome := outcomes.pop(0), Fault):
            raise outcome
        return outcome, clock.now + 3600

    async def get_after(seconds):
        clock.now += seconds
        before = asyncio.all_tasks()
        got = await asyncio.gather(*(cache.get("key", fetch) for _ in range(3)))
        await asyncio.gather(*asyncio.all_tasks() - before)
        return set(got), len(outcomes)

    with ThreadPoolExecutor(1) as threads:
        cache = tokens.Tokens(threads)
        assert await get_after(0) == ({"first"}, 3)
        assert await get_after(3000) == ({"first"}, 3)
        assert await get_after(400) == ({"first"}, 2)
        assert await get_after(1) == ({"first"}, 2)
        assert await get_after(60) == ({"first"}, 1)
        assert await get_after(1) == ({"second"}, 1)
        with pytest.raises(Fault, match="refused"):
            await get_after(3600)
