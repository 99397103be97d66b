"""The child process: llama.cpp's server on a loopback port.

Its settings come as one line of JSON on stdin, where other users cannot see the key. It answers with its
address on stdout. It ends when stdin closes, which happens however the parent ends.
"""

import json
import os
import sys

import xllamacpp  # type: ignore[import-untyped]

ERRORS_ONLY = 1
PROMPT_CACHE_MIB = 1024


def main() -> None:
    launch = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = launch["weights"]
    params.model_alias = {launch["name"]}
    params.chat_template = launch["template"] or ""
    params.use_jinja = True
    params.n_ctx = launch["context_window"]
    params.cache_ram_mib = PROMPT_CACHE_MIB
    if launch["threads"]:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = launch["threads"]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [launch["api_key"]]
    params.ui = params.endpoint_slots = False
    params.verbosity = ERRORS_ONLY

    server = xllamacpp.Server(params)
    try:
        print(server.listening_address, flush=True)
        sys.stdin.read()
    finally:
        os._exit(0)  # an orderly exit would wait for the reply that is being written


if __name__ == "__main__":
    main()
