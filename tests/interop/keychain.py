"""Credentials in a real Secret Service: gnome-keyring, on a D-Bus of its own."""

import hashlib
import json
import subprocess

from sandbox import Sandbox, stop, wait_until


def secret_service(build, _peers):
    with Sandbox(build) as sandbox:
        del sandbox.env["PLUGDECK_CREDENTIALS"]
        sandbox.env |= {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={sandbox.home}/bus", "XDG_RUNTIME_DIR": str(sandbox.home)}
        sandbox.start("dbus-daemon", "--session", "--nofork", f"--address={sandbox.env['DBUS_SESSION_BUS_ADDRESS']}")
        wait_until("the bus is up", (sandbox.home / "bus").exists)

        def start_keyring():
            daemon = sandbox.start("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
            daemon.stdin.write(b"password")
            daemon.stdin.close()
            return daemon

        def bus(destination, path, method, *arguments):
            command = ["dbus-send", "--session", "--print-reply", f"--dest={destination}", path, method, *arguments]
            return subprocess.run(command, env=sandbox.env, capture_output=True, text=True).stdout

        def service(method, *arguments):
            return bus("org.freedesktop.secrets", "/org/freedesktop/secrets", f"org.freedesktop.Secret.Service.{method}", *arguments)

        def items(attributes=""):
            return service("SearchItems", f"dict:string:string:service,plugdeck{attributes}").count("object path")

        def is_keyring_up():
            return "org.freedesktop.secrets" in bus("org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames")

        daemon = start_keyring()
        wait_until("the keyring is up", is_keyring_up)
        remote = sandbox.start("fixture", "http", "oauth", "lifetime=0", stdout=subprocess.PIPE, text=True)
        sandbox.plugin("far", {"type": "streamable-http", "url": f"http://127.0.0.1:{int(remote.stdout.readline())}/mcp"})
        for name in ("near", "plain"):
            sandbox.local(name, "fixture")

        for ran in (sandbox.run("secret", "set", "near", "TOKEN", stdin="planted"), sandbox.run("login", "far")):
            yield f"plugdeck {ran.args[1]} uses the keychain", ran.returncode == 0 and "the system keychain" in ran.stdout, ran
        listed = (sandbox.home / ".local/state/plugdeck/credentials/credentials.json").read_text()
        yield "the values are in the keychain and not in the file", items() == 2 and "planted" not in listed, listed
        binding = [json.loads(listed)["credentials"][0][key] for key in ("workspace", "plugin", "key", "endpoint")]
        account = hashlib.sha256(json.dumps(binding, separators=(",", ":")).encode()).hexdigest()
        yield "an entry has the attributes by which a release finds it", items(f",username,{account}") == 1, binding
        ran = sandbox.run("call", "mcp__near__about", "--json")
        yield "a server gets its variable from the keychain", ran.returncode == 0 and "planted" in ran.stdout, ran
        former = sandbox.home / ".local/share/plugdeck/credentials/credentials.json"
        former.parent.mkdir(parents=True)
        entry = json.loads(listed)["credentials"][0]
        del entry["changedAt"]
        entry |= {"place": "file", "variables": ["OTHER"], "values": {"variables": {"OTHER": "from-the-release"}}}
        former.write_text(json.dumps({"version": 1, "credentials": [entry]}))
        ran = sandbox.run("call", "mcp__near__about", "--json")
        has_both = "planted" in ran.stdout and "from-the-release" in ran.stdout
        yield "a value from the release's file joins those in the keychain", has_both and not former.exists(), ran
        ran = sandbox.run("check", "far")
        yield "a token is renewed through the keychain", ran.returncode == 0 and "token refresh_token" in (sandbox.home / "events").read_text(), ran
        ran = sandbox.run("remove", "far", "--yes")
        yield "removing a plugin deletes its entry", ran.returncode == 0 and items() == 1, ran

        service("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")
        near, plain = sandbox.json("check")["servers"]
        held = near["status"] == "needs-auth" and "locked" in near["reason"] and plain["status"] == "connected" and items() == 1
        yield "a locked keychain is needs-auth, and costs nothing else", held, (near, plain)

        ran = sandbox.run("remove", "near", "--yes")
        yield "a removal says that a locked keychain keeps its entry", ran.returncode == 1 and "stays in the keychain" in ran.stderr and items() == 1, ran
        stop(daemon)
        wait_until("the keyring is down", lambda: not is_keyring_up())
        start_keyring()
        wait_until("the keyring is up again", is_keyring_up)
        ran = sandbox.run("remove", "near", "--yes")
        yield "a retry deletes that entry", items() == 0 and "keychain" not in ran.stderr, ran
