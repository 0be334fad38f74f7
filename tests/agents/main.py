"""Takes each agent through the journeys. A journey yields (what, whether it held, details)."""

import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import journeys
from adapters.claude import Claude
from adapters.codex import Codex
from adapters.copilot import Copilot
from adapters.gemini import Gemini
from adapters.opencode import OpenCode
from machine import Machine

# The slowest come first, so that the two workers end together.
AGENTS = {adapter.name: adapter for adapter in (Gemini, OpenCode, Claude, Copilot, Codex)}


def checks(name):
    """In a series, a journey starts where the last one ended, so one that breaks off ends the rest."""
    for series in journeys.SERIES:
        try:
            with Machine(build) as machine:
                agent = AGENTS[name](machine, Path(peers) / "agents/node_modules")
                for journey in series:
                    yield from journey(agent)
        except Exception:
            yield "the journeys run to their end", False, traceback.format_exc()


def report(name):
    outcomes = []
    for what, held, details in checks(name):
        line = f"ok   {name}: {what}\n" if held else f"FAIL {name}: {what}\n     {details}\n"
        print(line, end="", flush=True)
        outcomes.append(held)
    return outcomes


build, peers, *chosen = sys.argv[1:]
if unknown := set(chosen) - set(AGENTS):
    sys.exit(f"unknown agent {min(unknown)}; there are {', '.join(AGENTS)}")

with ThreadPoolExecutor(2) as workers:
    outcomes = sum(workers.map(report, chosen or AGENTS), [])
print(f"agents: {outcomes.count(True)} passed, {outcomes.count(False)} failed")
sys.exit(0 if outcomes and all(outcomes) else 1)
