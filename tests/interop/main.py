"""Runs the parts of the interop check. Each yields (what, whether it held, details)."""

import sys
from pathlib import Path

import conformance
import keychain
import private_network
import real_peers
import sloppy

PARTS = {
    "servers": [real_peers.servers, real_peers.task_tool],
    "skills": [real_peers.skills],
    "client": [conformance.client_scenarios],
    "gateway": [real_peers.sdk_clients, conformance.server_scenarios, conformance.only_scenarios],
    "lists": [sloppy.typescript_clients],
    "private": [private_network.sign_in],
    "keychain": [keychain.secret_service],
}

build, peers, *chosen = sys.argv[1:]
outcomes = []
for part in chosen or PARTS:
    for check in PARTS[part]:
        for what, held, details in check(build, Path(peers)):
            print(f"{'ok  ' if held else 'FAIL'} {what}" + ("" if held else f"\n     {details}"), flush=True)
            outcomes.append(held)
print(f"interop: {outcomes.count(True)} passed, {outcomes.count(False)} failed")
sys.exit(0 if outcomes and all(outcomes) else 1)
