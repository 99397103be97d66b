"""Run llama.cpp's server until stdin closes: serve.py GGUF TEMPLATE NAME API_KEY THINKING_TOKENS."""

import os
import sys
from pathlib import Path

import xllamacpp

gguf, template, name, api_key, thinking_tokens = sys.argv[1:]
params = xllamacpp.CommonParams()
params.model.path = gguf
params.model_alias = {name}
params.api_keys = [api_key]
params.chat_template = Path(template).read_text()
params.sampling.temp = 0
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
params.cache_ram_mib = 0
params.warmup = False
if int(thinking_tokens):
    params.enable_reasoning = 1
    params.sampling.reasoning_budget_tokens = int(thinking_tokens)

server = xllamacpp.Server(params)
print(server.listening_address, flush=True)
sys.stdin.read()
os._exit(0)
