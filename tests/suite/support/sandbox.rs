//! A test's own home folder and workspace, and the files in them.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::{MCP_SCHEMA, PLUGDECK, PLUGIN_SCHEMA};

pub struct Sandbox {
    pub home: PathBuf,
    pub workspace: PathBuf,

    /// The whole environment of each process that the test starts.
    pub env: Vec<(String, String)>,
    _folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let workspace = home.join("agent");
        fs::create_dir_all(workspace.join("plugins")).unwrap();

        let mut sandbox = Self {
            home: home.clone(),
            workspace: workspace.clone(),
            env: Vec::new(),
            _folder: folder,
        };
        sandbox.set_env("HOME", &home);
        sandbox.set_env("PATH", search_path_with_fixture());
        sandbox.set_env("TMPDIR", &home);
        sandbox.set_env("TZ", "UTC");
        sandbox.set_env("PLUGDECK_WORKSPACE", workspace);
        sandbox.set_env("PLUGDECK_RUNTIME_DIR", home.join("run"));
        sandbox.set_env("PLUGDECK_CREDENTIALS", "file");
        sandbox.set_env("BROWSER", "fixture browse");
        sandbox.set_env("GIT_CONFIG_NOSYSTEM", "1");
        sandbox
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<Path>) {
        self.unset_env(name);
        let value = value.as_ref().display().to_string();
        self.env.push((name.to_owned(), value));
    }

    pub fn unset_env(&mut self, name: &str) {
        self.env.retain(|(other, _)| other != name);
    }

    /// A path in the workspace; `../` leads to the home folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        match relative.strip_prefix("../") {
            Some(in_home) => self.home.join(in_home),
            None => self.workspace.join(relative),
        }
    }

    /// The path, with the folders above it made.
    fn prepare_path(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Replaces the file in one step, so that a running plugdeck never reads half of it.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.prepare_path(relative);
        let mut file = NamedTempFile::new_in(&self.home).unwrap();
        file.write_all(content.as_ref()).unwrap();
        file.persist(path).unwrap();
    }

    pub fn write_json(&self, relative: &str, value: Value) {
        self.write(relative, serde_json::to_string_pretty(&value).unwrap());
    }

    pub fn write_script(&self, relative: &str, content: &str) {
        // A child writes it. A descriptor held here could leak into another test's fork, and then
        // running the script would fail with "text file busy".
        let status = self
            .program("sh")
            .args(["-c", "printf %s \"$1\" > \"$0\" && chmod +x \"$0\""])
            .arg(self.prepare_path(relative))
            .arg(content)
            .status()
            .unwrap();
        assert!(status.success());
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) {
        symlink(target, self.prepare_path(relative)).unwrap();
    }

    /// The file's text, or an empty string if there is no such file.
    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        match fs::read_to_string(self.path(relative)) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) => panic!("cannot read {relative}: {error}"),
        }
    }

    pub fn read_json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    pub fn exists(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    /// Writes a standard plugin in any folder.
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

    /// Writes a standard plugin in the workspace.
    pub fn plugin(&self, name: &str, servers: Value) {
        self.plugin_at(&format!("plugins/{name}"), "a-plugin", "1.0.0", servers);
    }

    /// Writes the servers of the workspace itself, which belong to no plugin.
    pub fn own_servers(&self, servers: Value) {
        self.write_json("config.json", json!({ "mcp": { "servers": servers } }));
    }

    /// Writes plugdeck's settings, by server id.
    pub fn settings(&self, servers: Value) {
        self.write_json("plugdeck.json", json!({ "servers": servers }));
    }
}

fn search_path_with_fixture() -> String {
    let examples = Path::new(PLUGDECK).with_file_name("examples");
    assert!(
        examples.join("fixture").exists(),
        "run `cargo test` without --test, so that it builds the fixture"
    );
    format!("{}:{}", examples.display(), env::var("PATH").unwrap())
}
