//! A server that costs next to nothing, so that its manager is what the benchmark measures.
//!
//! `server [TOOLS] [flood]`. It uses only the standard library, since `rustc` alone builds it.

use std::io::{BufRead, Write};

/// Enough for the well-formed requests of the benchmark, whose arguments never hold these keys.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once(&format!("\"{key}\":"))?
        .1
        .split([',', '}'])
        .next()
        .map(str::trim)
}

fn tools(count: usize) -> String {
    let tool = |number| {
        format!(
            r#"{{"name":"echo{number}","description":"Answers at once","inputSchema":{{"type":"object"}}}}"#
        )
    };
    format!(
        r#""result":{{"tools":[{}]}}"#,
        (0..count).map(tool).collect::<Vec<_>>().join(",")
    )
}

fn main() -> std::io::Result<()> {
    let count = std::env::args()
        .nth(1)
        .and_then(|count| count.parse().ok())
        .unwrap_or(1);
    if std::env::args().any(|argument| argument == "flood") {
        std::thread::spawn(|| {
            while std::io::stderr()
                .write_all(b"one more line of a busy log\n")
                .is_ok()
            {}
        });
    }
    for line in std::io::stdin().lock().lines() {
        let line = line?;
        let (Some(id), Some(method)) = (field(&line, "id"), field(&line, "method")) else {
            continue;
        };
        let answer = match method.trim_matches('"') {
            "initialize" => concat!(
                r#""result":{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"#,
                r#""serverInfo":{"name":"bench","version":"1"}}"#
            ),
            "tools/list" => &tools(count),
            "tools/call" => r#""result":{"content":[{"type":"text","text":"pong"}]}"#,
            "ping" => r#""result":{}"#,
            _ => r#""error":{"code":-32601,"message":"Method not found"}"#,
        };
        std::io::stdout()
            .write_all(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{answer}}}\n").as_bytes())?;
    }
    Ok(())
}
