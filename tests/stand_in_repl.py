"""Speaks the community REPL's documented protocol, with messages from a real `lean`.

Set LEANSIEVE_TEST_REPL to a built REPL, and the tests use that instead.
"""

import json
import subprocess
import sys


def reply(lean, source):
    done = subprocess.run([lean, "--json", "--stdin"], input=source.encode(), capture_output=True)
    messages = [json.loads(line) for line in done.stdout.split(b"\n") if line]
    for message in messages:
        message["severity"] = message["severity"].replace("information", "info")
    return {"env": 0} | ({"messages": messages} if messages else {})


def main(lean):
    imports = ""
    for line in filter(bytes.strip, sys.stdin.buffer):
        request = json.loads(line)
        if "env" in request:
            answer = reply(lean, f"{imports} {request['cmd']}" if imports else request["cmd"])
        else:
            imports, answer = request["cmd"].partition("\n")[0], reply(lean, request["cmd"])
        print(json.dumps(answer, indent=1), end="\n\n", flush=True)
