"""The official TypeScript clients list, through `serve`, definitions that are spoilt at random."""

import copy
import json
import random
import subprocess

from real_peers import HERE, node_script
from sandbox import Sandbox

COUNT = 200
LISTS = {
    "tools": ("tools/list", "name"),
    "prompts": ("prompts/list", "name"),
    "resources": ("resources/list", "uri"),
    "resourceTemplates": ("resources/templates/list", "uriTemplate"),
}
JUNK = [
    None, None, True, False, -1, 0.5, 7, "", "true", "object", "string", "user", "(?P<a>b)", "#/gone",
    "2025-01-02", "2025-01-02T03:04Z", "2025-02-30T03:04:05Z", "2025-01-02T03:04:05+25:00", "2016-12-31T23:59:60Z",
    [], [None], ["a"], [7], [{}], {}, {"a": None}, {"type": "int"}, {"constructor": 1},
]


def places(value):
    """Each (container, key) inside the value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield value, key
        yield from places(value[key])


def spoilt(well_formed, identifier, number, chance):
    definition = copy.deepcopy(well_formed)
    definition[identifier] += f"-{number}"
    for _ in range(chance.randint(1, 4)):
        container, key = chance.choice(list(places(definition)))
        if chance.random() < 0.15:
            del container[key]
        else:
            container[key] = copy.deepcopy(chance.choice(JUNK))
    return definition


def must_be_listed(definition, well_formed, identifier):
    """Whether only optional fields are spoilt. Leaving everything out would be accepted too."""
    is_named = str(definition.get(identifier)).startswith(well_formed[identifier])
    return is_named and all(definition.get(key) == well_formed.get(key) for key in ("inputSchema", "arguments"))


def typescript_clients(build, peers):
    chance = random.Random(1)
    well_formed = json.loads((HERE.parent / "fixture/well_formed.json").read_text())
    script, expected = {}, {}
    for key, (method, identifier) in LISTS.items():
        sloppy = [spoilt(well_formed[key][0], identifier, number, chance) for number in range(COUNT)]
        script[method] = {key: well_formed[key] + sloppy + JUNK}
        expected[key] = {item[identifier] for item in sloppy if must_be_listed(item, well_formed[key][0], identifier)}
        assert len(expected[key]) > COUNT / 10

    with Sandbox(build) as sandbox:
        (sandbox.home / "script.json").write_text(json.dumps(script))
        sandbox.local("p", "fixture", "script=script.json")
        sandbox.write("plugdeck.json", {"servers": {"p": {"maxTools": COUNT + 1}}})

        for version, mode in [("1", "legacy"), ("2", "legacy"), ("2", "auto")]:
            command = ["node", node_script(peers, "lists.mjs"), version, mode]
            ran = subprocess.run(command, env=sandbox.env, capture_output=True, text=True, timeout=120)
            listed = json.loads(ran.stdout) if ran.returncode == 0 else {}
            missing = set()
            for key, (_, identifier) in LISTS.items():
                missing |= expected[key] - {item[identifier].removeprefix("mcp__p__") for item in listed.get(key, [])}
            counts = {key: len(items) for key, items in listed.items()}
            yield f"version {version} of the TypeScript SDK ({mode}) takes sloppy lists: {counts}", not missing, ran.stderr[-1500:] or missing
