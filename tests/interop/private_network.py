"""Signing in to a server whose name resolves to a private address.

The address is given to the loopback device of the check's own network, and the name is known only to the commands run here.
"""

import subprocess

from sandbox import Sandbox

NAME = "mcp.corp.test"


def sign_in(build, _peers):
    subprocess.run(["ip", "address", "add", "10.9.9.9", "dev", "lo"], check=True)

    for address in ("10.9.9.9", "127.0.0.1"):
        for trust in ("the system's authorities", "a caFile"):
            with Sandbox(build) as sandbox:
                modes = ["oauth", "lifetime=0", "tls=issued", f"host={NAME}", f"address={address}"]
                remote = sandbox.start("fixture", "http", *modes, stdout=subprocess.PIPE, text=True)
                sandbox.plugin("corp", {"type": "streamable-http", "url": f"https://{NAME}:{int(remote.stdout.readline())}/mcp"})

                (sandbox.home / "hosts").write_text(f"{address} {NAME}\n")
                if trust == "a caFile":
                    sandbox.write("plugdeck.json", {"servers": {"corp": {"caFile": "~/ca.pem"}}})
                else:
                    sandbox.env["SSL_CERT_FILE"] = str(sandbox.home / "ca.pem")

                script = "mount --bind ~/hosts /etc/hosts && plugdeck login corp && plugdeck check corp"
                ran = subprocess.run(["unshare", "--mount", "sh", "-c", script], env=sandbox.env, input="", capture_output=True, text=True, timeout=120)
                yield f"signs in to a name for {address}, with {trust}, and renews", ran.returncode == 0, ran
