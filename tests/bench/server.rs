//! A server that costs next to nothing, so that its manager is what the benchmark measures.
//!
//! `server [TOOLS] [flood]`. It uses only the standard library, since `rustc` alone builds it.

use std::io::{self, BufRead, Write};
use std::{env, thread};

const INITIALIZE_RESULT: &str = concat!(
    r#""result":{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"#,
    r#""serverInfo":{"name":"bench","version":"1"}}"#
);

fn main() -> io::Result<()> {
    let tool_count = env::args()
        .nth(1)
        .and_then(|count| count.parse().ok())
        .unwrap_or(1);

    if env::args().any(|argument| argument == "flood") {
        thread::spawn(flood_stderr);
    }

    for line in io::stdin().lock().lines() {
        let line = line?;
        let Some(id) = field(&line, "id") else {
            continue;
        };
        let Some(method) = field(&line, "method") else {
            continue;
        };

        let outcome = match method.trim_matches('"') {
            "initialize" => INITIALIZE_RESULT,
            "tools/list" => &tools_result(tool_count),
            "tools/call" => r#""result":{"content":[{"type":"text","text":"pong"}]}"#,
            "ping" => r#""result":{}"#,
            _ => r#""error":{"code":-32601,"message":"Method not found"}"#,
        };
        let response = format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{outcome}}}\n");
        io::stdout().write_all(response.as_bytes())?;
    }
    Ok(())
}

/// The raw JSON value of `key`.
///
/// Enough for the well-formed requests of the benchmark, whose arguments never hold these keys.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(&format!("\"{key}\":"))?;
    rest.split([',', '}']).next().map(str::trim)
}

fn tools_result(count: usize) -> String {
    const DEFINITION: &str = r#""description":"Answers at once","inputSchema":{"type":"object"}"#;

    let tools: Vec<_> = (0..count)
        .map(|number| format!(r#"{{"name":"echo{number}",{DEFINITION}}}"#))
        .collect();
    format!(r#""result":{{"tools":[{}]}}"#, tools.join(","))
}

fn flood_stderr() {
    let line = b"one more line of a busy log\n";
    while io::stderr().write_all(line).is_ok() {}
}
