//! Each form in which a server or a plugin is found, from its source to a call.

mod bundles;
mod folders;
mod registry;
mod snippets;

use serde_json::Value;

use crate::support::{Sandbox, find};

fn format_of(sandbox: &Sandbox, plugin: &str) -> Value {
    find(&sandbox.list()["plugins"], "name", plugin)["format"].clone()
}

fn home_path(sandbox: &Sandbox, relative: &str) -> String {
    sandbox.home.join(relative).display().to_string()
}
