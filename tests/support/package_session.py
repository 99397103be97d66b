"""A session whose agent has the platform's packages, and whose model calls what the test says."""

import re
from contextlib import suppress
from urllib.parse import quote

import psutil

from roost.testing import Call
from support.client import ok, text_of
from support.stored import nodes_of, volumes

CSVS = {
    "short": "部署,人数\n営業,3\n総務,2\n",
    "tiny": "x,円\n",
    "symbols": "㈱,①\n",
    "half-width": "ｺｰﾄﾞ,ﾅﾏｴ\n1,ﾔﾏﾀﾞ\n",
    "ascii at first": "id,name\n" + "1,abc\n" * 1500 + "2,髙橋～\n",
}
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp932")


class PackageSession:
    def __init__(self, roost, model, timeout_secs=None, window=200_000, vaults=(), **config):
        self.roost, self.model = roost, model
        functions = [
            {
                "name": name,
                "source": {"type": "platform", "package": name},
                "default_policy": "allow",
                "timeout_secs": timeout_secs,
            }
            for name in ("files", "python")
        ]
        agent = roost.agent(model, functions=functions, model={"context_window": window}, **config)
        self.session = roost.session(agent, vault_ids=[vault.id for vault in vaults])

    @property
    def tmp(self):
        """The area's directory on the server's disk."""
        return volumes(self.roost) / self.session.created["id"] / "tmp"

    def put(self, path, data, area="tmp"):
        ok(self.roost.put(f"{self.session.path}/volume/{area}/{quote(path)}", content=data))

    def get(self, path, area="tmp"):
        response = self.roost.get(f"{self.session.path}/volume/{area}/{quote(path)}")
        return None if response.status_code == 404 else response.content

    def start(self, *calls, then=None):
        """Each call is a tool and its arguments. They are made in one reply."""
        named = [(f"fn__{'python' if tool == 'run' else 'files'}__{tool}", args) for tool, args in calls]
        self.model.reply(*(Call(*call) for call in named))
        if then:
            self.model.reply(then)
        self.session.send("Go")

    def together(self, *calls):
        """The results, in the order in which they came."""
        self.start(*calls, then="Done.")
        results = [self.session.wait("tool_result") for _ in calls]
        assert self.session.wait_for_end()["type"] == "run_completed"
        return results

    def says(self, tool, **arguments):
        (result,) = self.together((tool, arguments))
        assert not result["is_error"], text_of(result)
        return text_of(result)

    def refuses(self, tool, **arguments):
        (result,) = self.together((tool, arguments))
        assert result["is_error"], text_of(result)
        return text_of(result)

    def children(self):
        """The server's processes that still run Python code or read documents."""
        found = []
        nodes = [psutil.Process(node.process.pid) for node in nodes_of(self.roost)]
        for child in [child for node in nodes for child in node.children(recursive=True)]:
            with suppress(psutil.Error):
                if re.search(r"/monty |documents\.child", " ".join(child.cmdline())):
                    found.append(child)
        return found
