"""Through a real nginx, with the configuration in docs/guides/deployment.md."""

import json
import random
import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from roost.settings import MIB, Settings
from roost.testing import Call, Gate, Text
from support.attachments import ENABLED
from support.certificates import certificate_with_key
from support.client import PATIENCE, Client, Frame, Session, error, grant, ok
from support.scrape import TOKEN

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "deployment.md"
[CONFIG] = re.findall(r"```nginx\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
READ_TIMEOUT = re.search(r"proxy_read_timeout (\d+)s", CONFIG)
BUFFERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx_before(roost, home, read_timeout):
    """Only the addresses, the paths and the length of the time-out differ from the page's."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert program, "nginx was not found. Install it, or run scripts/test."
    (certificate := home / "roost.pem").write_bytes(certificate_with_key("localhost"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site = CONFIG
    for documented, ours in {
        "127.0.0.1:8700": f"127.0.0.1:{roost.port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/roost/fullchain.pem": certificate,
        "/etc/ssl/roost/privkey.pem": certificate,
        "/var/log/nginx": home,
        READ_TIMEOUT[0]: f"proxy_read_timeout {read_timeout}",
    }.items():
        assert site.count(documented) == 1
        site = site.replace(documented, str(ours))
    buffers = "".join(f"{kind}_temp_path {home}/{kind};" for kind in BUFFERS)
    main = f"daemon off; pid {home}/pid; events {{}} http {{ access_log off; {buffers}\n{site} }}"
    (home / "nginx.conf").write_text(main)

    with subprocess.Popen([program, "-e", "stderr", "-c", home / "nginx.conf"]) as nginx:
        try:
            while not (home / "pid").exists():  # written once it listens
                assert nginx.poll() is None
                time.sleep(0.01)
            trusting = ssl.create_default_context(cafile=certificate)
            yield Client(f"https://localhost:{port}", roost.api_key, verify=trusting)
        finally:
            nginx.terminate()
            nginx.wait(PATIENCE)


def test_the_documented_time_out_outlasts_a_keep_alive_and_the_slowest_answer():
    assert int(READ_TIMEOUT[1]) > max(Settings().keep_alive_secs, Settings().tool_timeout_secs)


def test_a_stream_is_live_and_outlasts_a_silence_longer_than_the_read_time_out(
    own_roost, model, mcp, tmp_path
):
    roost = own_roost(keep_alive_secs=0.1)
    model.reply(Call("mcp__crm__slow", {"key": "k"}))
    model.reply(Text("Do", gate := Gate(), "ne."))
    direct = roost.chat(model, mcp=[grant(mcp)])

    with (
        nginx_before(roost, tmp_path, "2s") as proxied,
        Session(proxied, direct.created).stream(deltas=True) as stream,
    ):
        direct.send("Go")
        stream.until("tool_call")
        mcp.wait_started("k")
        assert [next(stream) for _ in range(25)] == [Frame(comment="keep-alive")] * 25
        mcp.release("k")
        next(frame for frame in stream if frame.event == "delta" and '"Do"' in frame.raw)
        gate.open()  # only now, so the delta was not held back until the reply's end
        next(frame for frame in stream if frame.event == "run_completed")

    seen = [frame.id for frame in stream.frames if frame.id]
    assert seen == [event["seq"] for event in direct.events()]


def test_a_stream_that_nginx_cuts_is_resumed_with_no_gap_and_no_repeat(own_roost, model, mcp, tmp_path):
    roost = own_roost(keep_alive_secs=600)
    direct = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__slow", {"key": "k"}))
    model.reply("Done.")
    direct.send("Go")
    mcp.wait_started("k")

    with nginx_before(roost, tmp_path, "1s") as proxied:
        session = Session(proxied, direct.created)
        with session.stream(after_seq=0) as first, pytest.raises(httpx2.RemoteProtocolError):
            list(first)
        seen = [frame.id for frame in first.frames if frame.event]
        mcp.release("k")
        direct.wait("run_completed")
        with session.stream(headers={"Last-Event-ID": str(seen[-1])}) as second:
            second.until("run_completed")

    seen += [frame.id for frame in second.frames if frame.event]
    assert seen == [event["seq"] for event in direct.events()]


def test_an_upload_its_link_and_the_clients_address_pass_through(own_roost, model, tmp_path):
    roost = own_roost(log_format="json", log_activity=True, metrics_token=TOKEN, max_upload_bytes=4 * MIB)
    direct = roost.chat(model, attachments=ENABLED)
    data = random.Random(1).randbytes(3 * MIB)  # nginx's own limit is 1 MiB
    model.reply("Got it.")

    with nginx_before(roost, tmp_path, "60s") as proxied:
        session = Session(proxied, direct.created)
        assert session.ask("Keep this", session.upload("data.bin", iter([data]))) == "Got it."
        [attachment] = session.events("message_user")[0]["attachments"]
        link = ok(proxied.get(f"{session.path}/attachments/{attachment['id']}/link"))["url"]
        assert link.startswith("https://localhost/v1/downloads/")
        fetched = proxied.get(
            link.removeprefix("https://localhost"), headers={"X-Forwarded-For": "192.0.2.1"}
        )
        assert fetched.content == data
        assert proxied.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 404
        # Last, since nginx closes a connection whose body it did not read, having called it keep-alive.
        error(proxied.post(f"{session.path}/uploads", params={"name": "more"}, content=data * 2), 400)
    roost.stop()

    request_id, of_nginx = fetched.headers["x-request-id"], (tmp_path / "roost.log").read_text()
    [line] = [json.loads(line) for line in roost.output if request_id in line]
    assert line["client"] == "127.0.0.1"
    assert f"request_id={request_id}" in of_nginx
    assert link.rpartition("/")[2] not in of_nginx
    assert "data.bin" not in of_nginx
