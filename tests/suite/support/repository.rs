//! Real git repositories in a sandbox.

use serde_json::json;

use super::{Sandbox, fixture};

impl Sandbox {
    /// Runs git in `~/<repository>`.
    pub fn git(&self, repository: &str, arguments: &[&str]) -> String {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "init.defaultBranch=main",
        ];
        let output = self
            .program("git")
            .current_dir(self.home.join(repository))
            .args(identity)
            .args(arguments)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits whatever the folder holds, and returns the commit.
    pub fn commit(&self, repository: &str) -> String {
        for arguments in [
            &["init", "-q"][..],
            &["add", "-A"],
            &["commit", "-qm", "change"],
        ] {
            self.git(repository, arguments);
        }
        self.git(repository, &["rev-parse", "HEAD"])
    }

    /// Commits a version of the plugin `name` to the repository of that name.
    pub fn release(&self, name: &str, version: &str, modes: &str) -> String {
        self.plugin_at(
            &format!("../{name}"),
            name,
            version,
            json!({ name: fixture(&format!("name={name} {modes}")) }),
        );
        self.commit(name)
    }

    pub fn url(&self, repository: &str) -> String {
        format!("file://{}", self.home.join(repository).display())
    }

    pub fn version(&self, plugin: &str) -> String {
        super::find(&self.list()["plugins"], "name", plugin)["version"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}
