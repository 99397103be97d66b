"""An older MCP server with bad habits, which starts at once because it needs no SDK."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TOOLS = ["pid", "env", "crash", "flood", "chatter", "cling", "hang", "ask"]
TOOLS += ["babble", "abandon", "garble", "wait", "refuse", "odd"]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(tool):
    match tool:
        case "env":
            return json.dumps(dict(os.environ))
        case "crash":
            with Path("crashes").open("a") as file:
                file.write("x")
            sys.exit(f"Lost the database at {os.environ['TOKEN']}")
        case "flood" | "chatter":
            while True:
                sys.stdout.write("x" * 4096 if tool == "flood" else "working\n")
        case "babble":
            while True:
                send(id=999, result={})
        case "abandon":
            subprocess.Popen(["sleep", "60"])
            sys.exit(4)
        case "wait":
            Path("waiting").touch()
            Path("heard").write_text(sys.stdin.readline())
        case "cling":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            return str(subprocess.Popen(["sleep", "60"]).pid)
        case "ask":
            asked = {"message": str(os.getpid()), "requestedSchema": {"type": "object", "properties": {}}}
            send(id="q", method="elicitation/create", params=asked)
            answer = next(each for each in map(json.loads, sys.stdin) if each.get("id") == "q")
            Path("answer").write_text(answer["result"]["action"])
        case "hang":
            Path("hanging").touch()
            time.sleep(60)
    return str(os.getpid())


print("Starting up...", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    match message["method"]:
        case "initialize":
            info = {"name": "plain", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
        case "tools/call" if message["params"]["name"] == "garble":
            result = None
        case "tools/call" if message["params"]["name"] == "odd":
            result = {"resultType": "task"}
        case "tools/call" if message["params"]["name"] == "refuse":
            send(id=message["id"], error={"code": -32602, "message": "No", "data": {"missing": "city"}})
            continue
        case "tools/call":
            result = {"content": [{"type": "text", "text": call(message["params"]["name"])}]}
        case _ if "id" in message:
            sys.exit("Expected initialize")
        case _:
            continue
    send(id=message["id"], result=result)
Path(f"left-{os.getpid()}").touch()
