"""A session whose agent has a sandbox, for the tests of its tools."""

from roost.testing import Call
from support.box import EXEC, box_grant, workspace_of
from support.client import text_of


class Shell:
    def __init__(self, server, model, network=None, vaults=(), **config):
        self._server, self._model = server, model
        grant = box_grant() | ({"network": network} if network else {})
        agent = server.agent(model, sandboxes=[grant], **config)
        self.session = server.session(agent, vault_ids=[vault.id for vault in vaults])

    @property
    def workspace(self):
        return workspace_of(self._server, self.session)

    def use(self, tool, **arguments):
        """The result's text, and whether it is an error."""
        self._model.reply(Call(f"sandbox__box__{tool}", arguments))
        self._model.reply("Done.")
        self.session.ask("Go")
        result = self.session.events("tool_result")[-1]
        return text_of(result), result["is_error"]

    def run(self, command, **arguments):
        return self.use("exec", command=command, **arguments)[0]

    def begin(self, command):
        """In the command, `gate NAME` waits for `open(NAME)`."""
        gate = 'gate() { until [ -e "$1" ]; do sleep 0.02; done; }'
        self._model.reply(Call(EXEC, {"command": f"{gate}\n{command}"}))
        self.session.send("Go")

    def open(self, gate):
        (self.workspace / gate).touch()

    def finish(self, gate):
        self._model.reply("Done.")
        self.open(gate)
        self.session.wait("run_completed")
        return text_of(self.session.events("tool_result")[-1])
