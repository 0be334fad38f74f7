"""One linked agent, with different tools and skills in two projects."""

from checks import same
from delivery import parts_in, plugdeck, write_manifest, write_part
from machine import write_json
from things import Thing

SWITCH_SKILLS_BY_PROJECT = {"claude", "gemini", "opencode"}


def differs_by_project(agent):
    machine = agent.machine
    common, special = (Thing("server", name, name, "user") for name in ("common", "special"))
    write_plugin(machine.workspace / "plugins/kit", common, "wide")
    write_plugin(machine.project / "tools/solo", special, "narrow")

    plugdeck(agent, "agent", "link", agent.name, "--yes")
    plugdeck(agent, "install", "./tools/solo", "--scope", "project", "--yes")

    def gets(project):
        return agent.converse(project=project).marks + parts_in(agent, machine.model.requests[0].text)

    here = [common.mark, special.mark, "part_wide", "part_narrow"]
    yield same("in the project that names a plugin, the model gets its tool and skill", gets(machine.project), here)
    yield same("and in another project neither", gets(machine.other_project), [common.mark, "part_wide"])

    ran = machine.run("disable", "kit", "--scope", "project")
    stays = [] if agent.name in SWITCH_SKILLS_BY_PROJECT else ["part_wide"]
    yield same("a plugin that is off in the project loses there what it can", gets(machine.project), [special.mark, "part_narrow", *stays])
    yield "and plugdeck says so exactly when its skill stays", ran.returncode == 0 and ("still loads" in ran.stderr) == bool(stays), ran
    yield same("the other project keeps it", gets(machine.other_project), [common.mark, "part_wide"])


def write_plugin(folder, server, skill):
    write_manifest(folder)
    write_json(folder / ".mcp.json", {"mcpServers": {server.name: server.entry}})
    write_part(folder / f"skills/{skill}/SKILL.md", skill, f"part_{skill}")
