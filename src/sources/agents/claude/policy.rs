//! What the settings say against a server or its tools. The lists of all layers add up.

use super::settings::{self, ClaudeLayer, ClaudeSettings};
use crate::base::document::Node;
use crate::model::server::{ToolPattern, ToolPatterns, matches_wildcard};
use crate::sources::agents::declaration::Declaration;

pub const DENIED_SERVERS: &str = "deniedMcpServers";
pub const SERVER_NAME: &str = "serverName";
pub const DENIED_TOOLS: &[&str] = &["permissions", "deny"];

const ALLOWED_SERVERS: &str = "allowedMcpServers";
const SERVER_COMMAND: &str = "serverCommand";
const SERVER_URL: &str = "serverUrl";

pub fn denies_by_name(layer: &ClaudeLayer, server: &str) -> bool {
    let mut rules = layer.items(DENIED_SERVERS).iter();
    rules.any(|rule| rule.text(SERVER_NAME) == Some(server))
}

/// Why a rule keeps the server out that is more than its own switch.
pub fn why_barred(settings: &ClaudeSettings, server: &Declaration) -> Option<String> {
    let rules = |key| {
        settings
            .layers
            .iter()
            .flat_map(move |layer| layer.items(key))
    };

    if rules(DENIED_SERVERS).any(|rule| names_endpoint(rule, server)) {
        return Some(format!(
            "Its command or URL is in `{DENIED_SERVERS}` in Claude Code's settings."
        ));
    }

    let mut layers = settings.layers.iter();
    layers.find_map(|layer| layer.at(&[ALLOWED_SERVERS]))?;

    // Once any rule names a command or a URL, a name alone admits no server of that kind.
    let endpoint_key = match server.command {
        Some(_) => SERVER_COMMAND,
        None => SERVER_URL,
    };
    let is_allowed = if rules(ALLOWED_SERVERS).any(|rule| rule.get(endpoint_key).is_some()) {
        rules(ALLOWED_SERVERS).any(|rule| names_endpoint(rule, server))
    } else {
        // This list takes only plain names, so never that of a plugin's server.
        plain_name(&server.name) == server.name
            && rules(ALLOWED_SERVERS).any(|rule| rule.text(SERVER_NAME) == Some(&server.name))
    };
    (!is_allowed).then(|| format!("It is not in `{ALLOWED_SERVERS}` in Claude Code's settings."))
}

/// Why the server would be let in, or kept out, if its command were another.
pub fn why_command_matters(settings: &ClaudeSettings, words: &[&str]) -> Option<String> {
    let commands = |key| {
        let rules = settings
            .layers
            .iter()
            .flat_map(move |layer| layer.items(key));
        rules.filter_map(|rule| rule.get(SERVER_COMMAND))
    };

    let is_its = |command: &Node| command.strings().eq(words.iter().copied());
    let list = if commands(ALLOWED_SERVERS).next().is_some() {
        ALLOWED_SERVERS
    } else if commands(DENIED_SERVERS).any(is_its) {
        DENIED_SERVERS
    } else {
        return None;
    };
    Some(format!(
        "`{list}` in Claude Code's settings goes by its command"
    ))
}

fn names_endpoint(rule: &Node, server: &Declaration) -> bool {
    if let Some(command) = &server.command {
        let words = [command].into_iter().chain(&server.args);
        return settings::strings(rule.get(SERVER_COMMAND)).eq(words);
    }

    match (rule.text(SERVER_URL), &server.url) {
        (Some(pattern), Some(url)) => matches_wildcard(pattern, url),
        _ => false,
    }
}

/// The permission rule for just this tool.
pub fn rule_for(server: &str, tool: &str) -> String {
    format!("{}__{}", tool_prefix(server), plain_name(tool))
}

fn tool_prefix(server: &str) -> String {
    format!("mcp__{}", plain_name(server))
}

/// With `_` for each character that a model's API refuses in a name.
fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// The server's tools that the model does not get.
pub fn hidden_tools(settings: &ClaudeSettings, server: &str) -> ToolPatterns {
    let layers = settings.layers.iter();
    let rules = layers.flat_map(|layer| settings::strings(layer.at(DENIED_TOOLS)));

    let to_pattern = |pattern| ToolPattern {
        wildcard: format!("{}_{pattern}", plain_name(server)),
        hides: true,
    };
    let patterns = rules.filter_map(|rule| tool_pattern(rule, server));
    ToolPatterns {
        server: server.to_owned(),
        patterns: patterns.map(to_pattern).collect(),
    }
}

pub fn hides(rule: &str, server: &str, tool: &str) -> bool {
    tool_pattern(rule, server).is_some_and(|pattern| matches_wildcard(pattern, &plain_name(tool)))
}

/// What a permission rule says of this server's tools, if anything.
fn tool_pattern<'r>(rule: &'r str, server: &str) -> Option<&'r str> {
    if !rule.starts_with(['m', '*']) {
        return None;
    }

    let prefix = tool_prefix(server);
    if matches_wildcard(rule, &prefix) && (rule == prefix || rule.ends_with('*')) {
        return Some("*");
    }

    let mut cuts = rule.match_indices("__").map(|(index, _)| index);
    let cut = cuts.find(|&cut| matches_wildcard(&rule[..cut], &prefix))?;
    Some(&rule[cut + 2..])
}
