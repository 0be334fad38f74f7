//! The demo servers that have one tool each.

use std::fs;
use std::path::PathBuf;

use anyhow::ensure;
use serde_json::{Value, json};

use super::Toolbox;
use super::tool::{DemoTool, string_argument, string_schema};
use crate::base::digest::sha256_hex;

const DEFAULT_SIDES: u64 = 6;

pub fn words() -> Toolbox {
    let tool = DemoTool::new(
        "count",
        "Count the words and characters of a text.",
        json!({ "text": string_schema("Any text") }),
        count_words,
    );
    let instructions = "A word is whatever stands between spaces.";
    Toolbox::new("words", instructions, vec![tool])
}

fn count_words(arguments: &Value) -> anyhow::Result<Value> {
    let text = string_argument(arguments, "text")?;
    Ok(json!({
        "words": text.split_whitespace().count(),
        "characters": text.chars().count(),
    }))
}

pub fn dice() -> Toolbox {
    let properties = json!({
        "sides": { "type": "integer", "minimum": 2, "default": DEFAULT_SIDES },
    });
    let tool = DemoTool::new("roll", "Roll a die.", properties, roll);
    Toolbox::new("dice", "Not for cryptography.", vec![tool])
}

fn roll(arguments: &Value) -> anyhow::Result<Value> {
    let sides = arguments["sides"].as_u64().unwrap_or(DEFAULT_SIDES);
    let rolled = fastrand::u64(1..=sides.max(1));
    Ok(rolled.to_string().into())
}

pub fn signer(key: String) -> Toolbox {
    let tool = DemoTool::new(
        "fingerprint",
        "Hash a text together with your key.",
        json!({ "text": string_schema("Any text") }),
        move |arguments| fingerprint(&key, arguments),
    );
    Toolbox::new("signer", "Any text will do as the key.", vec![tool])
}

fn fingerprint(key: &str, arguments: &Value) -> anyhow::Result<Value> {
    let text = string_argument(arguments, "text")?;
    let signed = format!("{key}\n{text}");
    Ok(sha256_hex(signed.as_bytes()).into())
}

/// Fails to start until someone creates its file.
pub fn stock(file: PathBuf) -> anyhow::Result<Toolbox> {
    ensure!(
        file.exists(),
        "cannot open stock.csv: create it in plugin-data/warehouse, then retry"
    );

    let list = move |_: &Value| {
        let stock = fs::read_to_string(&file)?;
        Ok(stock.into())
    };
    let tool = DemoTool::new("list_stock", "List what is in stock.", json!({}), list);
    Ok(Toolbox::new("stock", "Each line is one item.", vec![tool]))
}
