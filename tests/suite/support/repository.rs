//! Real git repositories in a sandbox.

use serde_json::json;

use super::{Sandbox, fixture, try_find};

impl Sandbox {
    /// Runs git in `~/<repository>`, and returns its output.
    pub fn git(&self, repository: &str, arguments: &[&str]) -> String {
        let output = self
            .program("git")
            .current_dir(self.home.join(repository))
            .args(["-c", "user.name=test"])
            .args(["-c", "user.email=test@example.invalid"])
            .args(["-c", "init.defaultBranch=main"])
            .args(arguments)
            .output()
            .unwrap();

        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{stderr}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits whatever the folder holds, and returns the commit.
    pub fn commit(&self, repository: &str) -> String {
        self.git(repository, &["init", "-q"]);
        self.git(repository, &["add", "-A"]);
        self.git(repository, &["commit", "-qm", "change"]);
        self.git(repository, &["rev-parse", "HEAD"])
    }

    /// Commits a version of the plugin `name` to the repository of that name.
    pub fn release(&self, name: &str, version: &str, modes: &str) -> String {
        let servers = json!({ name: fixture(&format!("name={name} {modes}")) });
        self.plugin_at(&format!("../{name}"), name, version, servers);
        self.commit(name)
    }

    pub fn url(&self, repository: &str) -> String {
        format!("file://{}", self.home.join(repository).display())
    }

    /// The plugin's version in `list --json`, or an empty string if it is not listed.
    pub fn version(&self, plugin: &str) -> String {
        let Some(listed) = try_find(&self.list()["plugins"], "name", plugin) else {
            return String::new();
        };
        listed["version"].as_str().unwrap_or_default().to_owned()
    }
}
