import socket

import pytest

from support.client import PATIENCE, ok
from support.tenants import other_workspace


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_request_whose_workspace_is_deleted_after_it_was_let_in_gets_404(roost):
    team, body = other_workspace(roost), b'{"name": "Late"}'
    head = (
        f"POST /v1/agents HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {roost.user_token}\r\n"
        f"Kikuvi-Workspace: {team.workspace_id}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", roost.port), PATIENCE) as connection:
        connection.sendall(head.encode())
        # The body is asked for once the caller is known.
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
        ok(roost.as_user().delete(f"/v1/workspaces/{team.workspace_id}"))

        connection.sendall(body)

        assert connection.recv(1000).startswith(b"HTTP/1.1 404")
