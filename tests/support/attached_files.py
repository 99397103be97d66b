"""A session in which a person attaches a file, and the model reads it."""

from pathlib import Path

from roost.testing import Call
from support.attachments import ENABLED
from support.client import text_of

SAMPLES = Path(__file__).parents[1] / "documents" / "samples"


def sample(name):
    return (SAMPLES / name).read_bytes()


class AttachedFiles:
    def __init__(self, roost, model, **model_settings):
        self.model = model
        agent = roost.agent(model, attachments=ENABLED, model=model_settings)
        self.session = roost.session(agent)

    def result(self, name, data=None, **arguments):
        """Without `data`, the file is the sample of that name."""
        upload = self.session.upload(name, sample(name) if data is None else data)
        self.model.reply(Call("builtin__attachments__read", {"attachment_id": upload["id"], **arguments}))
        self.model.reply("Done.")
        self.session.ask("Read this", upload)
        return self.session.events("tool_result")[-1]

    def text(self, name, data=None, **arguments):
        result = self.result(name, data, **arguments)
        assert not result["is_error"], text_of(result)
        return text_of(result)

    def refusal(self, name, data=None, **arguments):
        result = self.result(name, data, **arguments)
        assert result["is_error"], text_of(result)
        return text_of(result)

    def images(self, result):
        """The bytes of a result's images, as the model got them."""
        shown = [block["data"]["sha256"] for block in result["content"] if block["type"] == "image"]
        answers = [self.session.client.get(f"{self.session.path}/images/{each}") for each in shown]
        return [answer.raise_for_status().content for answer in answers]
