import socket

import pytest

from support.client import PATIENCE, ok
from support.tenants import other_workspace


@pytest.mark.both_databases
def test_a_request_whose_workspace_is_deleted_after_it_was_let_in_gets_404(roost):
    team, body = other_workspace(roost), b'{"name": "Late"}'
    head = (
        f"POST /v1/agents HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {team.api_key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", roost.port), PATIENCE) as connection:
        connection.sendall(head.encode())
        assert connection.recv(1000).startswith(
            b"HTTP/1.1 100"
        )  # the body is asked for once the key is known
        ok(roost.as_user().delete(f"/v1/workspaces/{team.workspace_id}"))

        connection.sendall(body)

        assert connection.recv(1000).startswith(b"HTTP/1.1 404")
