"""A program in a pseudo-terminal, read as the bytes it writes."""

import fcntl
import os
import select
import struct
import termios
import time


class Terminal:
    def __init__(self, sandbox, *command, columns=120, rows=40):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.process = sandbox.start(*command, env={"TERM": "xterm-256color"}, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def read(self, seconds):
        try:
            return os.read(self.master, 1 << 16) if select.select([self.master], [], [], seconds)[0] else b""
        except OSError:  # The program has closed its end.
            return b""

    def drain(self):
        """Reads until the program pauses."""
        while self.read(0.02):
            pass

    def expect(self, keys, *words):
        """Presses keys, and reads until each word has been written."""
        self.press(keys)
        written, deadline = b"", time.monotonic() + 60
        while not all(word.encode() in written for word in words):
            assert time.monotonic() < deadline and self.process.poll() is None, f"no {words} in {written[-2000:]}"
            written += self.read(1)

    def finish(self):
        while self.process.poll() is None:
            self.read(0.05)
        os.close(self.master)
        return self.process.returncode
