"""The official conformance suite, with plugdeck as its client and as its server."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox import Sandbox, await_port, free_port

HERE = Path(__file__).parent
REVISIONS = ("2025-11-25", "2026-07-28")


def suite(sandbox, peers, *arguments):
    command = [peers / "interop/node_modules/.bin/conformance", *map(str, arguments)]
    return subprocess.run(command, env=sandbox.env, cwd=sandbox.home, capture_output=True, text=True, timeout=900).stdout


def required(sandbox, peers, revision, side):
    listing = suite(sandbox, peers, "list", "--requirements", revision).split(f"{side} scenarios")[1].split("\n\n")[0]
    scenarios = re.findall(r"- (\S+)", listing)
    assert scenarios, f"no {side} scenario of {revision} in {listing!r}"
    return scenarios


def verdict(folder, scenario):
    """How many checks passed, and what the others said. With no check at all a scenario has shown nothing."""
    files = [path for path in folder.rglob("checks.json") if re.fullmatch(rf"(server-)?{scenario}-\d{{4}}-.*", str(path.parent.relative_to(folder)))]
    checks = [check for path in files for check in json.loads(path.read_text())]
    passed = sum(check["status"] == "SUCCESS" for check in checks)
    faults = [f"{it['id']}: {it.get('errorMessage') or it['description']}" for it in checks if it["status"] in ("FAILURE", "WARNING")]
    return passed, faults or ([] if passed else ["no check ran"])


def client_scenarios(build, peers):
    for revision in REVISIONS:
        with Sandbox(build) as sandbox:
            command = f"{sys.executable} -B {HERE / 'conformance_client.py'} {build}"

            def play(scenario):
                suite(sandbox, peers, "client", "--command", command, "--scenario", scenario, "--spec-version", revision, "--timeout", 60000, "-o", sandbox.home / "results")
                return scenario, *verdict(sandbox.home / "results", scenario)

            with ThreadPoolExecutor(2) as pool:
                for scenario, passed, faults in pool.map(play, required(sandbox, peers, revision, "Client")):
                    yield f"client {revision} {scenario}: {passed} checks", not faults, faults


def start_gateway(sandbox, *flags):
    """Serves the suite's fixtures, as the server `f`, and returns the port."""
    sandbox.local("f", "fixture", "conformance", "modern", "quiet")
    port = free_port()
    sandbox.start(sandbox.plugdeck, "serve", "--http", port, *flags)
    await_port(port)
    return port


def server_verdicts(sandbox, peers, revision, gateway, prefix=""):
    port, results = free_port(), sandbox.home / f"results{prefix}"
    sandbox.start("node", HERE / "proxy.mjs", port, gateway, prefix)
    await_port(port)
    suite(sandbox, peers, "server", "--url", f"http://localhost:{port}/mcp", "--requirements", revision, "-o", results)
    return {scenario: verdict(results, scenario) for scenario in required(sandbox, peers, revision, "Server")}


def server_scenarios(build, peers):
    for revision in REVISIONS:
        with Sandbox(build) as sandbox:
            sandbox.write("plugdeck.json", {"servers": {"f": {"maxTools": 100}}})
            gateway = start_gateway(sandbox)
            as_it_is = server_verdicts(sandbox, peers, revision, gateway)
            for scenario, (passed, faults) in server_verdicts(sandbox, peers, revision, gateway, "mcp__f__").items():
                yield f"server {revision} {scenario}: {passed} checks", not faults, faults
            unmapped = [scenario for scenario, (_, faults) in as_it_is.items() if faults]
            print(f"     without the names mapped, {len(as_it_is) - len(unmapped)} of {len(as_it_is)} pass; not: {', '.join(unmapped)}")


def only_scenarios(build, peers):
    """Through `serve --only`, with no name mapped and no setting."""
    for revision, count in zip(REVISIONS, (30, 37)):
        with Sandbox(build) as sandbox:
            verdicts = server_verdicts(sandbox, peers, revision, start_gateway(sandbox, "--only", "f"))
            for scenario, (passed, faults) in verdicts.items():
                yield f"only {revision} {scenario}: {passed} checks", not faults, faults
            yield f"only {revision} has {count} scenarios", len(verdicts) == count, len(verdicts)
