//! A temporary home and workspace for each test, and ways to run plugdeck and the fixture in it.

pub mod agent;
pub mod http;
mod repository;
pub mod screen;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};

pub const PLUGDECK: &str = env!("CARGO_BIN_EXE_plugdeck");
pub const PLUGIN_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
pub const MCP_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(40);

pub struct Sandbox {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub env: Vec<(String, String)>,
    _folder: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A process that a test started, and that ends with it.
pub struct Process(pub Child);

pub struct Remote {
    pub port: u16,
    pub process: Process,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let workspace = home.join("agent");
        fs::create_dir_all(workspace.join("plugins")).unwrap();
        let examples = Path::new(PLUGDECK).with_file_name("examples");
        assert!(
            examples.join("fixture").exists(),
            "run `cargo test` without --test, so that it builds the fixture"
        );
        let path = format!("{}:{}", examples.display(), std::env::var("PATH").unwrap());
        let at = |name| home.join(name).display().to_string();
        let env = [
            ("HOME", home.display().to_string()),
            ("PATH", path),
            ("TMPDIR", home.display().to_string()),
            ("TZ", "UTC".into()),
            ("PLUGDECK_WORKSPACE", at("agent")),
            ("PLUGDECK_RUNTIME_DIR", at("run")),
            ("PLUGDECK_CREDENTIALS", "file".into()),
            ("BROWSER", "fixture browse".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        Self {
            env: env.map(|(name, value)| (name.to_owned(), value)).into(),
            home,
            workspace,
            _folder: folder,
        }
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<Path>) {
        self.unset_env(name);
        self.env
            .push((name.to_owned(), value.as_ref().display().to_string()));
    }

    pub fn unset_env(&mut self, name: &str) {
        self.env.retain(|(other, _)| other != name);
    }

    /// A path in the workspace; `../` leads to the home folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        relative.strip_prefix("../").map_or_else(
            || self.workspace.join(relative),
            |rest| self.home.join(rest),
        )
    }

    /// Replaces the file in one step, so that a running plugdeck never reads half of it.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = tempfile::NamedTempFile::new_in(&self.home).unwrap();
        file.write_all(content.as_ref()).unwrap();
        file.persist(path).unwrap();
    }

    pub fn write_json(&self, relative: &str, value: Value) {
        self.write(relative, serde_json::to_string_pretty(&value).unwrap());
    }

    pub fn write_script(&self, relative: &str, content: &str) {
        // Written by a child: a descriptor held here could leak into another test's fork, and make the file "busy".
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        let mut shell = self.program("sh");
        assert!(
            shell
                .args(["-c", "printf %s \"$1\" > \"$0\" && chmod +x \"$0\""])
                .arg(self.path(relative))
                .arg(content)
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(relative)).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn read_json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    pub fn exists(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    /// A standard plugin in any folder.
    pub fn plugin_at(&self, folder: &str, name: &str, version: &str, servers: Value) {
        self.write_json(
            &format!("{folder}/mcp.json"),
            json!({ "$schema": MCP_SCHEMA, "mcpServers": servers }),
        );
        self.write_json(
            &format!("{folder}/plugin.json"),
            json!({ "$schema": PLUGIN_SCHEMA, "name": name, "version": version }),
        );
    }

    pub fn plugin(&self, name: &str, servers: Value) {
        self.plugin_at(&format!("plugins/{name}"), "a-plugin", "1.0.0", servers);
    }

    /// A plugin whose one server, of the same name, is the fixture.
    pub fn fixture_plugin(&self, name: &str, modes: &str) {
        self.plugin(
            name,
            json!({ name: fixture(&format!("name={name} {modes}")) }),
        );
    }

    pub fn own_servers(&self, servers: Value) {
        self.write_json("config.json", json!({ "mcp": { "servers": servers } }));
    }

    pub fn settings(&self, servers: Value) {
        self.write_json("plugdeck.json", json!({ "servers": servers }));
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir(&self.home)
            .stdin(Stdio::null());
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        let mut command = self.program(PLUGDECK);
        Process(
            command
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        let mut process = self.spawn(arguments);
        let _ = process.0.stdin.take().unwrap().write_all(input.as_bytes());
        process.finish()
    }

    /// Runs plugdeck after some shell commands, such as `ulimit`.
    pub fn run_after(&self, shell: &str, arguments: &[&str]) -> Ran {
        let mut command = self.program("sh");
        command
            .args(["-c", &format!("{shell}; exec \"$0\" \"$@\""), PLUGDECK])
            .args(arguments);
        Process(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
        .finish()
    }

    pub fn list(&self) -> Value {
        self.run(&["list", "--json"]).succeeds().json()
    }

    /// The server's entry in `list --json`, or null.
    pub fn server(&self, id: &str) -> Value {
        find(&self.list()["servers"], "id", id)
    }

    #[track_caller]
    pub fn await_status(&self, id: &str, status: &str) -> Value {
        eventually(&format!("{id} is {status}"), || {
            Some(self.server(id)).filter(|server| server["status"] == status)
        })
    }

    /// The server's entry in `check --json`.
    pub fn check(&self, id: &str) -> Value {
        find(
            &self.run(&["check", id, "--json"]).json()["servers"],
            "id",
            id,
        )
    }

    /// What the fixture's `about` tool says of its process.
    pub fn about(&self, id: &str) -> Value {
        let result = self
            .run(&["call", &format!("mcp__{id}__about"), "--yes", "--json"])
            .succeeds()
            .json();
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
    }

    pub fn remote(&self, modes: &str) -> Remote {
        let mut command = self.program("fixture");
        let mut process = Process(
            command
                .arg("http")
                .args(modes.split_whitespace())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let port = BufReader::new(process.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .parse()
            .unwrap();
        Remote { port, process }
    }

    /// The rest of each of the fixtures' events that starts with `prefix`.
    pub fn events(&self, prefix: &str) -> Vec<String> {
        self.read("../events")
            .lines()
            .filter_map(|line| line.strip_prefix(prefix))
            .map(|rest| rest.trim().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn await_event(&self, prefix: &str) {
        wait_until(prefix, || !self.events(prefix).is_empty());
    }

    /// The fixture processes of this name, and their children, that still run.
    pub fn alive(&self, name: &str) -> Vec<i32> {
        self.events(&format!("{name} start"))
            .iter()
            .map(|pid| pid.parse().unwrap())
            .filter(|pid| is_alive(*pid))
            .collect()
    }
}

impl Ran {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0, "")
    }

    /// Checks the exit code, and that either output has `words`.
    #[track_caller]
    pub fn exits(self, code: i32, words: &str) -> Self {
        let output = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.code == code && output.contains(words),
            "expected exit {code} and {words:?}, got {}:\n{output}",
            self.code
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.stdout, self.stderr))
    }
}

impl Process {
    pub fn finish(mut self) -> Ran {
        let stderr = self
            .0
            .stderr
            .take()
            .map(|pipe| std::thread::spawn(|| std::io::read_to_string(pipe).unwrap()));
        let stdout = self
            .0
            .stdout
            .take()
            .map(|pipe| std::io::read_to_string(pipe).unwrap())
            .unwrap_or_default();
        Ran {
            code: self.0.wait().unwrap().code().unwrap_or(-1),
            stdout,
            stderr: stderr.map(|it| it.join().unwrap()).unwrap_or_default(),
        }
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.0.id() as i32, signal);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Remote {
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn entry(&self) -> Value {
        json!({ "type": "streamable-http", "url": self.url("/mcp") })
    }

    pub fn sse_entry(&self) -> Value {
        json!({ "type": "sse", "url": self.url("/sse") })
    }
}

pub fn fixture(modes: &str) -> Value {
    json!({ "type": "stdio", "command": "fixture", "args": modes.split_whitespace().collect::<Vec<_>>() })
}

/// `entry` with more fields.
pub fn with(mut entry: Value, more: Value) -> Value {
    entry
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    entry
}

pub fn find(list: &Value, key: &str, value: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item[key] == value)
        .cloned()
        .unwrap_or_default()
}

/// One key of each item of a list.
pub fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap_or_default().to_owned())
        .collect()
}

#[track_caller]
pub fn assert_has(text: &Value, words: &str) {
    assert!(
        text.as_str().is_some_and(|text| text.contains(words)),
        "{text} does not have {words:?}"
    );
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()));
}

pub fn send_signal(pid: i32, signal: Signal) {
    let _ = rustix::process::kill_process(Pid::from_raw(pid).unwrap(), signal);
}

pub fn pid_of(server: &Value) -> i32 {
    server["pid"].as_i64().unwrap() as i32
}

pub fn is_alive(pid: i32) -> bool {
    let is_zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    rustix::process::test_kill_process(Pid::from_raw(pid).unwrap()).is_ok() && !is_zombie
}
