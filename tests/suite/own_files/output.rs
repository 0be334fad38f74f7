//! Output that cannot be written.

use std::io;
use std::process::Stdio;

use crate::support::{PLUGDECK, Sandbox};

const COMMANDS: [&[&str]; 10] = [
    &["list"],
    &["list", "--json"],
    &["check"],
    &["tools", "--json"],
    &["call", "mcp__p__about"],
    &["validate", "agent"],
    &["man"],
    &["completions", "bash"],
    &["--help"],
    &["--version"],
];

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_fails_every_command() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let message = "cannot write to standard output";

    for command in COMMANDS {
        sandbox
            .run_after("exec >/dev/full", command)
            .exits(1, message);
    }

    sandbox.write(
        "../request",
        "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n",
    );
    sandbox
        .run_after("exec <request >/dev/full", &["serve"])
        .exits(1, message);
}

#[test]
fn a_closed_pipe_is_quiet_and_fine() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    for command in COMMANDS {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);

        let mut program = sandbox.program(PLUGDECK);
        program.args(command).stdout(writer).stderr(Stdio::piped());
        let ran = program.output().unwrap();

        assert_eq!(ran.status.code(), Some(0), "{command:?}");
        assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "{command:?}");
    }
}
