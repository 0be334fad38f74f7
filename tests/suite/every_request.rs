//! Whatever an agent sends, a request gets an answer, with its own id where that can be read.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::agent::{Agent, success_text};
use crate::support::{Sandbox, field, http};

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;

/// A call of `echo`. Its id comes last, as the TypeScript SDK writes it, and after a decoy.
fn echo(id: &str, text: &[u8]) -> Vec<u8> {
    let head =
        br#"{"method":"tools/call","params":{"name":"mcp__p__echo","arguments":{"id":0,"text":"#;
    let tail = format!(r#"}}}},"jsonrpc":"2.0","id":{id}}}"#);
    [head, text, tail.as_bytes()].concat()
}

struct Refused {
    message: Vec<u8>,
    id: Value,
    code: i64,
}

fn refused_messages() -> Vec<Refused> {
    let refused = |message: &[u8], id, code| Refused {
        message: message.to_vec(),
        id,
        code,
    };
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let long = format!("\"{}\"", "x".repeat(17 << 20));

    vec![
        refused(&echo("1", b"\"caf\xe9\""), json!(1), PARSE_ERROR),
        refused(&echo("-2", deep.as_bytes()), json!(-2), PARSE_ERROR),
        refused(&echo(r#""a\"}""#, b"1e999"), json!("a\"}"), PARSE_ERROR),
        refused(&echo("4", b"NaN"), json!(4), PARSE_ERROR),
        refused(&echo("5", b"\"\t\\x\""), json!(5), PARSE_ERROR),
        refused(
            &echo("\"six\"", long.as_bytes()),
            json!("six"),
            INVALID_REQUEST,
        ),
        refused(br#"{"id":7,"method":"tools/ca"#, json!(7), PARSE_ERROR),
        refused(&echo("null", b"1"), Value::Null, INVALID_REQUEST),
        refused(&echo("[8]", b"1"), Value::Null, INVALID_REQUEST),
        refused(b"[]", Value::Null, INVALID_REQUEST),
    ]
}

fn send_bytes(agent: &mut Agent, line: &[u8]) {
    let stdin = agent.process.0.stdin.as_mut().unwrap();
    stdin.write_all(&[line, b"\n"].concat()).unwrap();
}

fn is_answer(message: &Value) -> bool {
    message.get("method").is_none()
}

fn answer_to(agent: &mut Agent, line: &[u8]) -> Value {
    send_bytes(agent, line);
    agent.await_message(is_answer)
}

fn sandbox_with_fixture() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox
}

#[test]
fn on_stdio_an_unreadable_request_is_refused_under_its_own_id() {
    let sandbox = sandbox_with_fixture();
    let mut agent = sandbox.supervisor();

    for Refused { message, id, code } in refused_messages() {
        let answer = answer_to(&mut agent, &message);

        assert_eq!(field(&answer, "id"), &id);
        assert_eq!(answer["error"]["code"], code, "{id}");
    }

    let batch = [b"[", &echo("1", b"1")[..], b",", &echo("2", b"NaN"), b"]"].concat();
    let answers = answer_to(&mut agent, &batch);
    assert_eq!([&answers[0]["id"], &answers[1]["id"]], [1, 2]);
    assert!(sandbox.events("p tools/call").is_empty());

    let halved = answer_to(&mut agent, &echo("9", br#""cut \ud83d""#));
    assert_eq!(halved["id"], 9);
    assert_eq!(
        success_text(&halved["result"]),
        "{\"id\":0,\"text\":\"cut \u{fffd}\"}"
    );
    assert_eq!(sandbox.events("p tools/call"), ["echo"]);
}

#[test]
fn over_http_an_unreadable_request_is_refused_under_its_own_id() {
    let sandbox = sandbox_with_fixture();
    let gateway = sandbox.http_gateway();
    let bearer = format!(
        "Bearer {}",
        fs::read_to_string(&gateway.token_file).unwrap()
    );
    let authorized = ("Authorization", bearer.as_str());
    let post = |headers: &[_], body: &[u8]| {
        http::request_bytes(gateway.port, "POST", "/mcp", headers, body)
    };
    let opened = post(&[authorized], br#"{"id":0,"method":"initialize"}"#);
    let legacy = [
        authorized,
        ("Mcp-Session-Id", opened.header("mcp-session-id")),
    ];
    let modern = [authorized, ("MCP-Protocol-Version", "2026-07-28")];

    for Refused { message, id, code } in refused_messages() {
        for headers in [&legacy, &modern] {
            let answer: Value = serde_json::from_str(&post(headers, &message).body).unwrap();

            assert_eq!(field(&answer, "id"), &id);
            assert_eq!(answer["error"]["code"], code, "{id}");
        }
    }

    let huge = post(&legacy, &echo("123456789012345678901234567890", b"1"));
    assert_eq!(huge.status, 400);
    assert!(
        huge.body
            .contains(r#""id":123456789012345678901234567890,"#)
    );

    let halved = post(&legacy, &echo("9", br#""cut \ud83d""#));
    assert_eq!(halved.status, 200);
    assert!(halved.body.contains("cut \u{fffd}"), "{}", halved.body);
}

#[test]
fn two_requests_with_one_id_are_both_answered() {
    let sandbox = sandbox_with_fixture();
    let mut agent = sandbox.supervisor();
    let id = agent.begin("tools/call", json!({ "name": "mcp__p__wait" }));
    agent.await_method("notifications/progress");

    agent.send(json!({ "id": id, "method": "ping" }));
    assert_eq!(agent.await_result(id), json!({}));

    sandbox.write("../release", "");
    assert_eq!(success_text(&agent.await_result(id)), "released");
}

#[test]
fn an_unreadable_answer_ends_its_question() {
    let sandbox = sandbox_with_fixture();
    let mut agent = sandbox.supervisor();
    let id = agent.begin("tools/call", json!({ "name": "mcp__p__ask" }));
    let question = agent.await_method("elicitation/create");

    agent.send_line(&format!(r#"{{"id":{},"result":NaN}}"#, question["id"]));

    agent.await_result(id);
    assert!(!agent.unread.iter().any(is_answer), "{:?}", agent.unread);
}

fn random_json(random: &mut fastrand::Rng, depth: u32) -> Value {
    const KEYS: [&str; 8] = [
        "name",
        "uri",
        "ref",
        "type",
        "arguments",
        "_meta",
        "level",
        "requestState",
    ];
    const TEXTS: [&str; 6] = [
        "",
        "mcp__p__echo",
        "mcp__p__greet",
        "fixture://name",
        "plugdeck://é/",
        "plugdeck:",
    ];

    match random.u8(..if depth == 0 { 3 } else { 9 }) {
        0 => json!([null, true, -1, 1e300])[random.usize(..4)].clone(),
        1 | 2 => random.choice(TEXTS).into(),
        3 => json!([random_json(random, depth - 1)]),
        _ => (0..random.u8(..5))
            .map(|_| (random.choice(KEYS).unwrap(), random_json(random, depth - 1)))
            .collect(),
    }
}

/// A request with any parameters, and half of the time with some of its bytes spoilt.
fn random_line(random: &mut fastrand::Rng, id: u64) -> Vec<u8> {
    const METHODS: [&str; 9] = [
        "ping",
        "tools/list",
        "tools/call",
        "prompts/get",
        "resources/read",
        "resources/subscribe",
        "completion/complete",
        "logging/setLevel",
        "initialize",
    ];
    const SPOILERS: [&[u8]; 10] = [
        b"", b"\"", b"\\", b"{", b"}", b"[", b",", b"\xff", b"\0", b"9e999",
    ];

    let request =
        json!({ "id": id, "method": random.choice(METHODS), "params": random_json(random, 3) });
    let mut line = request.to_string().into_bytes();

    while random.bool() {
        let place = random.usize(..line.len());
        line.splice(place..=place, random.choice(SPOILERS).unwrap().to_vec());
    }
    line
}

#[test]
fn any_line_is_answered_unless_it_is_a_notification() {
    let sandbox = sandbox_with_fixture();
    let mut agent = sandbox.supervisor();
    let mut random = fastrand::Rng::with_seed(1);

    for id in 1000..2000 {
        let line = random_line(&mut random, id);
        let shown = String::from_utf8_lossy(&line);
        let parsed: Value = serde_json::from_slice(&line).unwrap_or_default();
        let is_notification = parsed["method"].is_string() && parsed.get("id").is_none();

        send_bytes(&mut agent, &line);
        if !is_notification {
            let answer = agent.await_message(is_answer);
            if shown.starts_with(&format!(r#"{{"id":{id},"#)) {
                assert_eq!(answer["id"], id, "{shown}");
            }
        }

        // Anything more that the line has caused comes before this answer.
        agent.result("ping", json!({}));
        assert!(!agent.unread.iter().any(is_answer), "{shown}");
    }
    assert_eq!(agent.leave(), 0);
}
