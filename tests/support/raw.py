"""Requests that an HTTP client would not leave unfinished."""

import http.client
import json
import socket

from support.client import PATIENCE


def connect(roost):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(PATIENCE)
    connection.connect(("127.0.0.1", roost.port))
    return connection


def head(method, path, token, length=0):
    headers = f"Authorization: Bearer {token}\r\nContent-Type: application/json\r\nContent-Length: {length}"
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode()


def begin(roost, method, path, token, length=0, sent=b""):
    """A connection that has sent the head of a request, and `sent` of its body."""
    connection = connect(roost)
    connection.sendall(head(method, path, token, length) + sent)
    return connection


def answer(connection):
    """The status, and the error's message if there is one."""
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        body = response.read()
        return response.status, response.status >= 400 and json.loads(body)["error"]["message"]


def bytes_until_closed(connection):
    size = 0
    try:
        while piece := connection.recv(1024 * 1024):
            size += len(piece)
    except ConnectionResetError:
        pass
    return size
