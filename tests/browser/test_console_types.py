import subprocess
import sys

from support.browser import ROOT


def test_the_consoles_types_match_the_servers_openapi_document(built_console):
    script = ROOT / "scripts" / "console_types.py"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
