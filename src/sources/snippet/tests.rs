use std::path::Path;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{KnownFolders, lift, read};
use crate::model::server::{NamedValue, NewEndpoint, NewServer, ServerDraft, Transport};

const WRAPPERS: [&[&str]; 7] = [
    &[],
    &["mcpServers"],
    &["servers"],
    &["mcp"],
    &["mcp", "servers"],
    &["context_servers"],
    &["amp.mcpServers"],
];

fn drafts(text: &str) -> Vec<ServerDraft> {
    let folders = KnownFolders {
        home: Path::new("/home/me"),
        current: Path::new("/here"),
    };
    let pasted = read(text).unwrap().into_iter();
    pasted
        .map(|server| lift(server, &folders).unwrap())
        .collect()
}

fn texts(draft: &mut ServerDraft) -> String {
    Vec::from_iter(draft.server.texts_mut().map(|it| it.clone())).join(" ")
}

fn any_server() -> impl Strategy<Value = NewServer> {
    let word = r#"[a-z{}"'/*#,:\\ é\[\]]{0,12}"#;
    let command = ("[a-z]{4,8}", vec(word, 0..4))
        .prop_map(|(program, arguments)| NewEndpoint::Command { program, arguments });
    let url = "https://[a-z]{1,8}\\.example/mcp".prop_map(|url| NewEndpoint::Url {
        transport: Transport::StreamableHttp,
        url,
    });

    (
        prop_oneof![command, url],
        btree_map("[A-Z]{1,6}", word, 0..3),
    )
        .prop_map(|(endpoint, values)| NewServer {
            values: values
                .iter()
                .map(|(name, it)| NamedValue::new(name, it))
                .collect(),
            ..NewServer::new(String::new(), endpoint)
        })
}

fn entry_of(server: &NewServer) -> Value {
    let entry = match &server.endpoint {
        NewEndpoint::Command { program, arguments } => {
            json!({ "command": program, "args": arguments })
        }
        NewEndpoint::Url { url, .. } => json!({ "url": url }),
    };
    NamedValue::add_all(&server.values, server.endpoint.values_key(), entry)
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn any_way_of_writing_gives_the_same_servers(
        mut servers in vec(any_server(), 1..4),
        wrapper in select(&WRAPPERS[..]),
        lacks_opening: bool,
        lacks_closing: bool,
        has_comments: bool,
        has_fence: bool,
        line_end in select(&["\n", "\r\n", "\r"][..]),
    ) {
        let mut root = json!({});
        for (index, server) in servers.iter_mut().enumerate() {
            server.id = format!("s{index}");
            root[&server.id] = entry_of(server);
        }
        let root = wrapper.iter().rev().fold(root, |inner, key| json!({ *key: inner }));

        let pretty = format!("{root:#}");
        let mut lines = Vec::from_iter(pretty.lines().map(str::to_owned));
        if lacks_closing {
            lines.pop();
        }
        if lacks_opening {
            lines.remove(0);
        }
        if has_comments {
            lines.iter_mut().for_each(|line| *line += " // claude mcp add it's {");
        }
        if has_fence {
            lines.insert(0, "Add this to \"your\" settings:\n```jsonc".to_owned());
            lines.push("```\nThen restart.".to_owned());
        }

        let pasted = read(&lines.join(line_end)).unwrap();
        prop_assert_eq!(Vec::from_iter(pasted.into_iter().map(|it| it.server)), servers);
    }

    #[test]
    fn a_token_is_taken_out_wherever_it_stands(token in "ghp_1[a-zA-Z0-9]{30}", place in 0..6usize) {
        let entries = [
            json!({ "command": "x", "env": { "ANY": token } }),
            json!({ "command": "x", "args": [token] }),
            json!({ "command": "x", "args": [format!("--any={token}")] }),
            json!({ "command": "x", "args": ["--header", format!("Authorization: Bearer {token}")] }),
            json!({ "url": format!("https://a.example/{token}/mcp?any={token}") }),
            json!({ "url": "https://a.example", "headers": { "Authorization": format!("Bearer {token}") } }),
        ];
        let mut draft = drafts(&entries[place].to_string()).remove(0);

        prop_assert!(!texts(&mut draft).contains(&token));
        prop_assert_eq!(draft.blanks[0].value.as_ref(), Some(&token));
    }

    #[test]
    fn no_text_causes_a_panic(
        pieces in vec(select(&[
            "{", "}", "\"", "\"command\":", "\"url\":", "\"args\":[", "]", ",", "$", "${", "<", ">",
            "é", "\n", "```", " ", "a mcp add ", "n ", "-- ", "-e ", "K=", "http://", "?", ":", "'",
            "[mcp_servers.a]\n", "command = ",
        ][..]), 0..24),
    ) {
        let folders = KnownFolders { home: Path::new("/"), current: Path::new("/") };
        for server in read(&pieces.concat()).unwrap_or_default() {
            prop_assert!(!lift(server, &folders).unwrap().preview().is_empty());
        }
    }
}

#[test]
fn each_agents_form_is_read() {
    let cases = [
        (
            "claude mcp add -s user w -e A=1 B=2 -- npx -y w",
            "npx -y w 1 2",
        ),
        ("$ gemini mcp add w \\\n  uvx w --port 1", "uvx w --port 1"),
        (
            "codex mcp add w --url https://w.example/mcp",
            "https://w.example/mcp",
        ),
        (
            "claude mcp add -t http w https://w.example -H 'X-Team: red'",
            "https://w.example red",
        ),
        ("claude mcp add-json w '{\n\"command\": \"w\"\n}'", "w"),
        ("code --add-mcp '{\"name\":\"w\",\"command\":\"w\"}'", "w"),
        (
            "claude mcp add w -- node $(pwd)/w.js $HOME",
            "node /here/w.js /home/me",
        ),
        (
            "[mcp_servers.w]\ncommand = \"w\"\nenv = { A = \"1\" }",
            "w 1",
        ),
        (
            r#"{"mcp":{"w":{"type":"local","command":["bun","w"],"environment":{"A":1}}}}"#,
            "bun w 1",
        ),
        (
            r#"{"context_servers":{"w":{"command":{"path":"w","args":["a"]}}}}"#,
            "w a",
        ),
        (
            r#"{"inputs":[{"command":"x"}],"servers":{"w":{"command":"npx -y w"}}}"#,
            "npx -y w",
        ),
        (
            r#"{"command":"cmd","args":["/c","npx","@scope/w@1"]}"#,
            "npx @scope/w@1",
        ),
        (
            "{“w”: {“serverUrl”: “https://w.example”}}",
            "https://w.example",
        ),
    ];

    for (text, expected) in cases {
        let mut drafts = drafts(text);
        assert_eq!(drafts.len(), 1, "{text}");
        assert_eq!(drafts[0].server.id, "w", "{text}");
        assert_eq!(texts(&mut drafts[0]), expected, "{text}");
    }
}

#[test]
fn each_kind_of_blank_is_asked_for() {
    let cases = [
        (
            json!({ "env": { "HOST": "<your host>" } }),
            "x ${secret:HOST}",
        ),
        (json!({ "env": { "API_KEY": "" } }), "x ${secret:API_KEY}"),
        (
            json!({ "env": { "K": "${input:my-key}" } }),
            "x ${secret:MY_KEY}",
        ),
        (
            json!({ "env": { "K": "${env:K}", "L": "${L:-1}" } }),
            "x ${secret:K} 1",
        ),
        (
            json!({ "args": ["--team", "YOUR_TEAM"] }),
            "x --team ${secret:TEAM}",
        ),
        (
            json!({ "args": ["/path/to/folder"] }),
            "x ${secret:PATH_TO}",
        ),
        (json!({ "args": ["pg://me:pw@db/x"] }), "x ${secret:TOKEN}"),
        (
            json!({ "args": ["V:${V}"], "env": { "V": "1" } }),
            "x V:${V} 1",
        ),
        (
            json!({ "args": ["${workspaceFolder}", "insert_row"] }),
            "x ${PROJECT_DIR} insert_row",
        ),
    ];

    for (mut entry, expected) in cases {
        entry["command"] = "x".into();
        assert_eq!(texts(&mut drafts(&entry.to_string())[0]), expected);
    }
}

#[test]
fn an_error_has_a_line_and_no_secret() {
    let broken = "```\n{\n\"w\": { \"env\": { \"K\": hunter2hunter2 } }\n}\n```";
    let error = read(broken).err().unwrap().to_string();

    assert!(error.starts_with("line 3 of the snippet"), "{error}");
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
fn only_the_secret_or_the_path_is_taken_out() {
    let cases = [
        (
            "API_TOKEN=abc123 node s.js; rm x",
            "API_TOKEN=${secret:API_TOKEN} node s.js; rm x",
        ),
        ("API_TOKEN=abc123;rm", "API_TOKEN=${secret:API_TOKEN};rm"),
        ("/path/to/data:/data", "${secret:PATH_TO}:/data"),
        (
            "type=bind,src=/Users/username/a,dst=/a",
            "type=bind,src=${secret:PATH_TO},dst=/a",
        ),
        ("PASSWORD=Tr0ub$DOR3", "PASSWORD=${secret:PASSWORD}"),
        ("API_KEY=${API_KEY:-real-key}", "API_KEY=${secret:API_KEY}"),
        ("pg://me:hunter2@<host>/db", "${secret:URL}"),
    ];

    for (argument, expected) in cases {
        let mut drafts = drafts(&json!({ "command": "x", "args": [argument] }).to_string());
        assert_eq!(texts(&mut drafts[0]), format!("x {expected}"));
        assert!(!drafts[0].blanks[0].example.contains("hunter2"));
    }
}

#[test]
fn a_snippet_past_a_limit_is_refused() {
    let unclosed = format!("claude mcp add a '{}", "\na".repeat(100_000));
    assert!(read(&unclosed).is_err());

    let paths = Vec::from_iter((0..10_000).map(|number| format!("/path/to/{number}")));
    let pasted = read(&json!({ "command": "x", "args": paths }).to_string());
    let folders = KnownFolders {
        home: Path::new("/"),
        current: Path::new("/"),
    };
    assert!(lift(pasted.unwrap().remove(0), &folders).is_err());
}
