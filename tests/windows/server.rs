//! A small MCP server for Windows. It starts a child before anything else, and both stay until
//! they are killed. Its tool `about` gives its first argument, and the length of `TOKEN`.

use std::io::{self, BufRead};
use std::process::{Command, Stdio};
use std::{env, thread};

use serde_json::{Value, json};

fn main() {
    let label = env::args().nth(1).unwrap_or_default();
    if label != "child" {
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .arg("child")
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let mut child = command.spawn().unwrap();

        serve(&label);
        child.wait().unwrap();
    }

    loop {
        thread::park();
    }
}

fn serve(label: &str) {
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        let Some(id) = request.get("id") else {
            continue;
        };

        let response = match answer(request["method"].as_str().unwrap(), label) {
            Some(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            None => {
                let error = json!({ "code": -32601, "message": "method not found" });
                json!({ "jsonrpc": "2.0", "id": id, "error": error })
            }
        };
        println!("{response}");
    }
}

fn answer(method: &str, label: &str) -> Option<Value> {
    Some(match method {
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "windows-server", "version": "1" },
        }),
        "ping" => json!({}),
        "tools/list" => {
            json!({ "tools": [{ "name": "about", "inputSchema": { "type": "object" } }] })
        }
        "tools/call" => {
            let token_length = env::var("TOKEN").unwrap_or_default().len();
            json!({ "content": [{ "type": "text", "text": format!("{label} {token_length}") }] })
        }
        _ => return None,
    })
}
