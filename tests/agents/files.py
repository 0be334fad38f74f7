"""The user's files at one moment, and how two moments differ."""

import json
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

# plugdeck's own folders, and the 200 MB that Copilot CLI unpacks.
SKIPPED_FOLDERS = {"plugdeck", ".cache"}


@dataclass(frozen=True)
class File:
    mode: int
    content: bytes
    """For a symbolic link, where it points."""


def snapshot(machine):
    files = {}
    for top in (machine.home, machine.project, machine.other_project, machine.downloads):
        for parent, folders, names in os.walk(top):
            folders[:] = set(folders) - SKIPPED_FOLDERS
            for path in (Path(parent, name) for name in folders + names):
                if path.is_symlink():
                    files[path] = File(path.lstat().st_mode, bytes(path.readlink()))
                elif path.is_file():
                    files[path] = File(path.stat().st_mode, path.read_bytes())

    # The fixture's record of its starts.
    files.pop(machine.home / "events", None)
    return files


def differing(one, other):
    """The keys whose values differ, or that only one has."""
    return sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))


def settings(files, paths):
    """Every value in those JSON and TOML files, by its file and keys. An empty table holds none."""
    values = {}
    for path in files.keys() & paths:
        text = files[path].content.decode()
        document = tomllib.loads(text) if path.suffix == ".toml" else json.loads(re.sub(r"(?m)^\s*//.*", "", text) or "{}")
        values.update(leaves((str(path),), document))
    return values


def leaves(keys, value):
    if not isinstance(value, dict):
        yield keys, value
        return

    for key, inner in value.items():
        yield from leaves((*keys, key), inner)
