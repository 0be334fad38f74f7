"""An MCP server that commits a row to SQLite every few milliseconds, and notes each in ~/committed.

It ignores the end of its input and SIGTERM if ~/stubborn exists.
"""

import json
import os
import signal
import sqlite3
import sys
import threading
import time
import uuid

HOME = os.environ["HOME"]
DATABASE = os.path.join(sys.argv[1], "rows.db")
IS_STUBBORN = os.path.exists(f"{HOME}/stubborn")


def note(file, line):
    with open(f"{HOME}/{file}", "a") as notes:
        notes.write(f"{line}\n")


def commit_rows():
    database = sqlite3.connect(DATABASE)
    database.execute("pragma synchronous = off")
    database.execute("create table if not exists rows (id text primary key)")
    while True:
        row = uuid.uuid4().hex
        with database:
            database.execute("insert into rows values (?)", [row])
        note("committed", f"{os.getpid()} {row}")
        time.sleep(0.002)


def answer(request):
    if request["method"] == "initialize":
        info = {"name": "writer", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}}
    if request["method"] == "ping":
        return {"result": {}}
    return {"error": {"code": -32601, "message": "no such method"}}


if IS_STUBBORN:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
note("events", f"writer start {os.getpid()}")
threading.Thread(target=commit_rows, daemon=not IS_STUBBORN).start()

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)}), flush=True)
