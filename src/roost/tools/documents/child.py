"""The child process that parses files and runs search patterns, under limits of time and memory.

A request and its answer are each a line of JSON, whose `size` says how many bytes follow it.
"""

import json
import os
import resource
import signal
import sys
from typing import Any

from roost.tools.documents import assembly, matching
from roost.tools.documents.document import File
from roost.tools.documents.formats import dispatch
from roost.tools.documents.matching import Pattern, Place

MAX_MEMORY = 768 * 1024 * 1024
MAX_SECS = assembly.MAX_SECS + 10  # of CPU for one request, after which SIGPROF ends the process


def _answer(request: dict[str, Any], data: bytes) -> tuple[Any, bytes]:
    match request:
        case {"do": "parse", "kind": kind, "name": name, "encoding": encoding, "url": url}:
            document = assembly.assemble(dispatch.read(kind, File(name, data, encoding, url)))
            return document[1:], document.markdown
        case {"do": "render", "kind": kind, "page": page}:
            return None, dispatch.render(kind, data, page)
        case {"do": "check", "pattern": pattern}:
            matching.expression(Pattern(*pattern))
            return None, b""
        case {"do": "normalize", "match_case": match_case}:
            return None, matching.search_form(data.decode(), match_case).encode()
        case {"do": "find", "pattern": pattern, "kind": kind, "most": most}:
            return matching.find(data.decode(), Pattern(*pattern), kind, most), b""
        case {"do": "quote", "places": places, "match_case": match_case}:
            return list(matching.quote(data.decode(), [Place(*each) for each in places], match_case)), b""
    raise AssertionError(request["do"])


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce this limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # some libraries print their warnings
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, MAX_SECS)
        try:
            value, data = _answer(request, sys.stdin.buffer.read(request["size"]))
            header = {"value": value, "size": len(data)}
        except Exception as error:
            header, data = {"unreadable": assembly.cause_of(error), "size": 0}, b""
        # With escapes, the matches of one search could be longer than a header may be.
        answers.writelines([json.dumps(header, ensure_ascii=False).encode(errors="replace"), b"\n", data])
        answers.flush()


if __name__ == "__main__":
    main()
