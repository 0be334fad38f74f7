"""The files of five agents, as a heavy user's home folder has them."""

import json

CLAUDE_JSON_BYTES = 10_000_000
SERVERS_EACH = 10
SKILLS = 20


def write(home, plugins):
    """The plugins are shared out between Claude Code and Codex. Each has a server and a skill."""
    names = [f"a{number:04}" for number in range(plugins)]
    write_claude(home, names[::2])
    write_codex(home, names[1::2])

    save(home / ".gemini/settings.json", {"mcpServers": servers()})
    save(home / ".copilot/mcp-config.json", {"mcpServers": servers()})
    local = {name: {"type": "local", "command": [entry["command"], *entry["args"]]} for name, entry in servers().items()}
    save(home / ".config/opencode/opencode.json", {"mcp": local})

    for number in range(SKILLS):
        write_skill(home / ".agents/skills", f"skill{number}")


def write_claude(home, plugins):
    # What makes the real file large: the past prompts of many projects.
    prompt = {"display": 'Why does "cargo test" fail here?\nLook at src/main.rs first. ' * 3, "pastedContents": {}}
    project = {"allowedTools": [], "history": [prompt] * 100, "mcpServers": {}}
    count = CLAUDE_JSON_BYTES // len(json.dumps({"projects": {"/src/project": project}}, indent=2)) + 1
    projects = {f"/src/project{number}": project for number in range(count)}
    save(home / ".claude.json", {"projects": projects, "mcpServers": servers()})
    assert (home / ".claude.json").stat().st_size >= CLAUDE_JSON_BYTES * 0.99

    records = {}
    for name in plugins:
        folder = write_plugin(home / ".claude", name, ".claude-plugin")
        records[f"{name}@market"] = [{"scope": "user", "installPath": str(folder), "version": "1.0.0"}]
    save(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": records})
    save(home / ".claude/settings.json", {"enabledPlugins": dict.fromkeys(records, True)})


def write_codex(home, plugins):
    tables = [f'[mcp_servers.{name}]\ncommand = "{entry["command"]}"\nargs = {json.dumps(entry["args"])}\n' for name, entry in servers().items()]
    tables.append('[marketplaces.market]\nsource_type = "git"\nsource = "https://example.com/market.git"\n')
    for name in plugins:
        write_plugin(home / ".codex", name, ".codex-plugin")
        tables.append(f'[plugins."{name}@market"]\nenabled = true\n')
    save_text(home / ".codex/config.toml", "\n".join(tables))


def write_plugin(agent_folder, name, manifest_folder):
    folder = agent_folder / "plugins/cache/market" / name / "1.0.0"
    save(folder / manifest_folder / "plugin.json", {"name": name, "version": "1.0.0"})
    save(folder / ".mcp.json", {"mcpServers": {name: {"command": "bench-server", "args": ["1", name]}}})
    write_skill(folder / "skills", name)
    return folder


def write_skill(folder, name):
    save_text(folder / name / "SKILL.md", f"---\nname: {name}\ndescription: What {name} is for.\n---\n" + "A step to follow.\n" * 100)


def servers():
    return {f"s{number}": {"command": "bench-server", "args": [str(number)]} for number in range(SERVERS_EACH)}


def save(path, value):
    save_text(path, json.dumps(value, indent=2))


def save_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
