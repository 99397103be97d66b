"""A company's proxy: Squid on loopback. It wants a password, and knows names that DNS does not."""

import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from support.volume import eventually

HOST = "www.acme.test"  # the only host that it connects to, which it finds at 127.0.0.1
PASSWORD = "p@ss/hunter2"

CONFIG = """
http_port 127.0.0.1:{port}
visible_hostname proxy.test
hosts_file {folder}/hosts
auth_param basic program /bin/sh {folder}/check
auth_param basic children 1
acl known proxy_auth REQUIRED
acl allowed dstdomain -n {host}
http_access deny !known
http_access allow allowed
http_access deny all
cache deny all
cache_mem 0
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
shutdown_lifetime 0 seconds
"""
CHECK = 'while read -r user word; do case "$word" in p*ss*hunter2) echo OK;; *) echo ERR;; esac; done'


class Squid:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def with_password(self, password=PASSWORD):
        return f"http://roost:{quote(password, safe='')}@127.0.0.1:{self.port}"

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running_squid():
    program = shutil.which("squid") or shutil.which("squid", path="/usr/sbin")
    assert program, "run scripts/test, or install squid"
    with socket.create_server(("127.0.0.1", 0)) as free:
        squid = Squid(free.getsockname()[1])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {"hosts": f"127.0.0.1 {HOST}\n", "check": CHECK}
        files["squid.conf"] = CONFIG.format(port=squid.port, folder=folder, host=HOST)
        for file, text in files.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o644)
        folder.chmod(0o755)  # started by root, it becomes another user
        command = [program, "-N", "-n", f"roost{squid.port}", "-f", folder / "squid.conf"]
        with subprocess.Popen(command, cwd=folder) as process:
            try:
                eventually(squid.is_listening)
                yield squid
            finally:
                process.terminate()
