//! Finds the servers' entries in a snippet's tree, under whatever keys its agent wraps them in.

use anyhow::{Context as _, bail, ensure};

use super::PastedServer;
use crate::base::command_line;
use crate::base::document::{Node, NodeKind};
use crate::model::server::{NamedValue, NewEndpoint, NewServer, Transport};

const COMMAND_KEYS: &[&str] = &["command", "cmd"];
const URL_KEYS: &[&str] = &["url", "httpUrl", "serverUrl", "uri"];
const TYPE_KEYS: &[&str] = &["type", "transport", "transportType"];
const VARIABLE_KEYS: &[&str] = &["env", "environment", "envs"];
const HEADER_KEYS: &[&str] = &["headers", "http_headers"];
const OTHER_KEYS: &[&str] = &[
    "args",
    "bearer_token_env_var",
    "cwd",
    "description",
    "env_http_headers",
    "name",
    "path",
    "source",
];

/// VS Code's inputs have a `command` too.
const SKIPPED_KEYS: &[&str] = &["inputs", "hooks", "statusLine"];

const MAX_DEPTH: usize = 6;

pub fn find_all(root: &Node) -> anyhow::Result<Vec<PastedServer>> {
    let mut servers = Vec::new();
    collect(root, None, 0, &mut servers)?;
    Ok(servers)
}

fn collect(
    node: &Node,
    key: Option<&str>,
    depth: usize,
    servers: &mut Vec<PastedServer>,
) -> anyhow::Result<()> {
    if let Some(fields) = transport_fields(node) {
        servers.push(read(fields, key.or(node.text("name")))?);
    } else if depth < MAX_DEPTH {
        for member in node.members() {
            if is_entry(&member.value) || !SKIPPED_KEYS.contains(&member.key.as_str()) {
                collect(&member.value, Some(&member.key), depth + 1, servers)?;
            }
        }
        for item in node.items() {
            collect(item, None, depth + 1, servers)?;
        }
    }
    Ok(())
}

/// The entry itself, or the object in which Vellum's or Zed's has its fields.
fn transport_fields(node: &Node) -> Option<&Node> {
    let in_transport = node.get("transport").filter(|inner| is_entry(inner));
    let in_command = node.get("command").filter(|it| it.text("path").is_some());
    in_transport
        .or(in_command)
        .or(is_entry(node).then_some(node))
}

fn is_entry(node: &Node) -> bool {
    let is_endpoint = |key: &&str| node.get(key).is_some_and(|value| !value.is_object());
    COMMAND_KEYS.iter().chain(URL_KEYS).any(is_endpoint)
}

pub fn read(fields: &Node, name: Option<&str>) -> anyhow::Result<PastedServer> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| fields.get(key));
    let kind = TYPE_KEYS.iter().find_map(|key| fields.text(key));

    let command = first_of(COMMAND_KEYS).or(fields.get("path"));
    let endpoint = match (command, first_of(URL_KEYS).and_then(Node::as_str)) {
        (Some(command), _) => local_endpoint(command_words(command, fields)?),
        (None, Some(url)) => remote_endpoint(url, kind)?,
        (None, None) => bail!("a server has no `command`, and no `url`"),
    };

    let id = name.map_or_else(|| guess_id(&endpoint), str::to_owned);
    let mut server = NewServer::new(id, endpoint);
    server.values = named_values(first_of(server.endpoint.pick(VARIABLE_KEYS, HEADER_KEYS)));
    server.values.extend(codex_headers(fields));
    server.cwd = command.and(fields.text("cwd")).map(str::to_owned);

    let value_keys = server.endpoint.pick(VARIABLE_KEYS, HEADER_KEYS);
    let known = [COMMAND_KEYS, URL_KEYS, TYPE_KEYS, value_keys, OTHER_KEYS].concat();
    let mut ignored = Vec::new();
    for member in fields.members() {
        if !known.contains(&member.key.as_str()) && !says_nothing(&member.key, &member.value) {
            ignored.push(member.key.clone());
        }
    }
    Ok(PastedServer { server, ignored })
}

/// Such as `"autoApprove": []`, or `"disabled": false`.
fn says_nothing(key: &str, value: &Node) -> bool {
    match &value.kind {
        NodeKind::Null => true,
        NodeKind::Bool(flag) => *flag == (key == "enabled"),
        NodeKind::Array(items) => items.is_empty(),
        NodeKind::Object(members) => members.is_empty(),
        NodeKind::Number(_) | NodeKind::String(_) => false,
    }
}

fn command_words(command: &Node, fields: &Node) -> anyhow::Result<Vec<String>> {
    let texts = |list: &Node| Vec::from_iter(list.items().iter().filter_map(Node::to_text));

    let mut words = match command.as_str() {
        None => texts(command),
        Some(line) if is_whole_line(line) => split(line)?,
        Some(program) => vec![program.to_owned()],
    };
    ensure!(
        words.first().is_some_and(|it| !it.trim().is_empty()),
        "a server's `command` is empty"
    );

    match fields.get("args") {
        Some(Node {
            kind: NodeKind::String(line),
            ..
        }) => words.extend(split(line)?),
        Some(list) => words.extend(texts(list)),
        None => {}
    }
    Ok(words)
}

/// A path may have spaces too, and so may a blank.
fn is_whole_line(command: &str) -> bool {
    let first_word = command.split_once(' ').map(|(first, _)| first);
    first_word.is_some_and(|word| !word.contains(['/', '\\', '<']))
}

fn split(line: &str) -> anyhow::Result<Vec<String>> {
    let words = command_line::split(line).ok();
    words.context("a server's command has an unclosed quote")
}

/// Other agents need `cmd /c` on Windows to find `npx`. plugdeck finds it by itself.
pub fn local_endpoint(mut words: Vec<String>) -> NewEndpoint {
    if words.len() > 3 && words[0] == "cmd" && words[1].eq_ignore_ascii_case("/c") {
        words.drain(..2);
    }
    NewEndpoint::of_words(words)
}

pub fn remote_endpoint(url: &str, kind: Option<&str>) -> anyhow::Result<NewEndpoint> {
    let path = url.split('?').next().unwrap_or_default();
    let transport = match kind {
        Some("ws" | "websocket") => bail!("plugdeck does not connect over WebSocket"),
        Some("sse") => Transport::Sse,
        None | Some("remote") if path.trim_end_matches('/').ends_with("/sse") => Transport::Sse,
        _ => Transport::StreamableHttp,
    };

    let url = url.to_owned();
    Ok(NewEndpoint::Url { transport, url })
}

fn named_values(object: Option<&Node>) -> Vec<NamedValue> {
    let members = object.map_or(&[][..], Node::members).iter();
    members
        .filter_map(|member| Some(NamedValue::new(&member.key, &member.value.to_text()?)))
        .collect()
}

/// Codex names the variables that hold these.
fn codex_headers(fields: &Node) -> Vec<NamedValue> {
    let mut headers = named_values(fields.get("env_http_headers"));
    for header in &mut headers {
        header.value = format!("${{{}}}", header.value);
    }

    headers.extend(fields.text("bearer_token_env_var").map(bearer_header));
    headers
}

pub fn bearer_header(variable: &str) -> NamedValue {
    NamedValue::new("Authorization", &format!("Bearer ${{{variable}}}"))
}

/// For an entry that came without its name: that of its package, its program or its host.
fn guess_id(endpoint: &NewEndpoint) -> String {
    let name = match endpoint {
        NewEndpoint::Command { program, arguments } => {
            let is_runner = ["npx", "uvx", "bunx", "pipx"].contains(&program.as_str());
            let package = arguments
                .iter()
                .find(|it| is_runner && !it.starts_with('-'));
            let path = package.unwrap_or(program);
            path.rsplit(['/', '\\'])
                .next()
                .and_then(|it| it.split('@').next())
        }
        NewEndpoint::Url { url, .. } => {
            let host = url.split('/').nth(2).and_then(|it| it.rsplit('@').next());
            let labels = host.unwrap_or_default().rsplit('.');
            labels.take(2).last().and_then(|it| it.split(':').next())
        }
    };

    let is_name = |name: &&str| name.starts_with(char::is_alphabetic);
    name.filter(is_name).unwrap_or("server").to_owned()
}
