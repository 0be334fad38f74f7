"""One user's machine: a home, two git projects and a mock model."""

import json
import subprocess
import tempfile

from model import Model
from sandbox import Sandbox


class Machine(Sandbox):
    def __init__(self, build):
        super().__init__(build)
        self.root = self.home.resolve()
        self.home = self.root / "home"
        self.home.mkdir()
        self.downloads = self.root / "downloads"
        self.model = Model()
        self.env |= {"HOME": str(self.home), "LANG": "C.UTF-8", "NO_COLOR": "1", "DO_NOT_TRACK": "1"}

        # The projects are outside the home, where a switch that covers only the home fails.
        self.project = self.root / "project"
        self.other_project = self.root / "other"
        for project in (self.project, self.other_project):
            project.mkdir()
            self.output("git", "init", cwd=project)

    def __exit__(self, *error):
        self.model.shutdown()
        self.model.server_close()
        super().__exit__(*error)

    def spawn(self, *command, cwd=None, **streams):
        cwd = cwd or self.project
        process = subprocess.Popen(list(map(str, command)), env=self.env | {"PWD": str(cwd)}, cwd=cwd, start_new_session=True, **streams)
        self.started.append(process)
        return process

    def execute(self, *command, cwd=None):
        """Output goes to files: some agents exit before a pipe has taken it all."""
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            process = self.spawn(*command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            process.wait(180)
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(process.args, process.returncode, stdout.read(), stderr.read())

    def output(self, *command, cwd=None):
        """What a command that must succeed prints."""
        ran = self.execute(*command, cwd=cwd)
        assert ran.returncode == 0, ran
        return ran.stdout

    def run(self, *arguments):
        return self.execute(self.plugdeck, *arguments)

    def commit(self, folder):
        """Makes a repository of a folder."""
        self.output("git", "init", cwd=folder)
        self.output("git", "add", ".", cwd=folder)
        self.output("git", "-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "commit", "-m", "Start", cwd=folder)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_json(path, value):
    write_text(path, json.dumps(value, indent=2) + "\n")
