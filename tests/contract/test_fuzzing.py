import subprocess
import sys
from pathlib import Path

import pytest

from support.routes import ROUTES

pytestmark = pytest.mark.slow

FUZZ = Path(__file__).parents[2] / "scripts" / "fuzz"


@pytest.mark.timeout(300)
def test_schemathesis_gets_no_server_error_and_no_answer_outside_the_document():
    command = [sys.executable, FUZZ, "--seed", "1", "--examples", "5", "--no-boundaries"]

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert f" requests to {len(ROUTES)} routes" in done.stdout
