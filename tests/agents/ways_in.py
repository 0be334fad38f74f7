"""One linked agent, and a server or a skill from each kind of source that is not a host's plugin."""

import json
import zipfile

from checks import same
from delivery import plugdeck, write_part
from machine import write_json, write_text
from things import Thing


def takes_every_form(agent):
    machine = agent.machine
    sources = machine.project / "sources"
    bundled, extension, pasted, power = servers = [Thing("server", name, name, "user") for name in ("bundled", "extension", "pasted", "power")]

    write_json(sources / "extension/gemini-extension.json", {"name": "extension", "version": "1", "mcpServers": {"extension": extension.entry}})
    write_part(sources / "extension/skills/fromextension/SKILL.md", "fromextension", "A skill.")
    write_text(sources / "power/POWER.md", "---\nname: power\n---\n")
    write_json(sources / "power/mcp.json", {"mcpServers": {"power": power.entry}})
    write_part(sources / "bare/SKILL.md", "frombare", "A skill.")
    write_json(sources / "snippet.json", {"servers": {"pasted": pasted.entry}})
    with zipfile.ZipFile(sources / "bundled.mcpb", "w") as bundle:
        bundle.writestr("manifest.json", json.dumps({"manifest_version": "0.3", "name": "bundled", "server": {"mcp_config": bundled.entry}}))

    plugdeck(agent, "agent", "link", agent.name, "--yes")
    for source in ("extension", "power", "bare", "bundled.mcpb"):
        plugdeck(agent, "install", f"./sources/{source}", "--yes")
    plugdeck(agent, "mcp", "add", "--from", "sources/snippet.json")
    plugdeck(agent, "new", "fromnew")
    plugdeck(agent, "install", "./fromnew", "--link", "--yes")

    marks = agent.converse().marks
    yield same("the model gets the tools of a bundle, an extension, a snippet and a power", marks, [server.mark for server in servers])

    request = machine.model.requests[0].text
    absent = [words for words in ("fromextension", "frombare", "Counts the words of a text.") if words not in request]
    yield same("and the skills, and the tool of a new plugin", absent, [])
