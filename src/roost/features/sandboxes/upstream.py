"""Opens the connection that a sandbox asked for, directly or through the server's own proxy."""

import asyncio
import re
from asyncio import StreamReader, StreamWriter
from contextlib import ExitStack

from roost.features.sandboxes import proxy_messages as messages
from roost.features.sandboxes.proxy_messages import MAX_HEAD_BYTES, Refusal
from roost.security import tls
from roost.security.addresses import host_and_port
from roost.security.guard import Route
from roost.security.proxies import Proxy

CONNECT_SECS = 10

_STATUS_LINE = re.compile(r"HTTP/1\.[01] ([0-9]{3})\b")


async def connect(route: Route, port: int) -> tuple[StreamReader, StreamWriter]:
    refusal = Refusal(502, f"{route.host} accepted no connection on port {port}.")
    # Roost checks no certificate here, so a name that the proxy looked up again could lead anywhere.
    by_name = route.proxy is not None and route.name_is_trusted
    for host in [route.host] if by_name else route.addresses:
        try:
            if route.proxy:
                return await _tunnel(route.proxy, host_and_port(host, port))
            async with asyncio.timeout(CONNECT_SECS):
                return await asyncio.open_connection(host, port, limit=MAX_HEAD_BYTES)
        except OSError:
            continue
        except Refusal as failed:
            refusal = failed
    if refusal.status == 403 and not by_name:
        refusal.reason += f" To ask it for {route.host} by name, the server needs ROOST_TRUST_OUTBOUND_PROXY."
    raise refusal


async def _tunnel(proxy: Proxy, target: str) -> tuple[StreamReader, StreamWriter]:
    """Plain HTTP is tunnelled too.

    A sandbox that spoke to the proxy itself could send it a second request that nothing has checked, or
    read the proxy's credentials in an error page.
    """
    try:
        async with asyncio.timeout(CONNECT_SECS):
            reader, writer = await asyncio.open_connection(
                proxy.host, proxy.port, ssl=tls.CONTEXT if proxy.secure else None, limit=MAX_HEAD_BYTES
            )
    except OSError as error:
        raise Refusal(502, proxy.unreachable(error)) from None
    with ExitStack() as on_failure:
        on_failure.callback(writer.transport.abort)
        headers = "".join(f"{name}: {value}\r\n" for name, value in proxy.headers.items())
        writer.write(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{headers}\r\n".encode())
        try:
            async with asyncio.timeout(CONNECT_SECS):
                found = _STATUS_LINE.match((await messages.head(reader))[0])
        except (OSError, EOFError, Refusal):
            found = None
        if not found:
            raise Refusal(502, proxy.no_answer(target))
        if not 200 <= (status := int(found[1])) < 300:
            raise Refusal(403 if status == 403 else 502, proxy.refusal(status, target))
        on_failure.pop_all()
    return reader, writer
