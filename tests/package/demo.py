"""Runs the demo of an installed plugdeck, with nothing else on the search path."""

import sys

from sandbox import Sandbox
from terminal import Terminal

with Sandbox(sys.argv[1]) as sandbox:
    sandbox.env["PATH"] = "/nonexistent"
    terminal = Terminal(sandbox, sandbox.plugdeck, "demo")
    terminal.expect("", "connected", "failed", "disabled")
    terminal.expect("Tlist_notes\r", "arguments")
    terminal.expect("\r", "Friday")
    terminal.press("\x03")
    assert terminal.finish() == 0
print("ok   the installed demo connects, and a tool answers")
