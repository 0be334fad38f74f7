//! The demo's tools: small, but they work.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use jiff::civil::Date;
use serde_json::{Value, json};

use crate::base::digest::sha256_hex;
use crate::base::host::Host;

pub struct Toolbox {
    pub name: &'static str,
    pub instructions: &'static str,
    pub tools: Vec<DemoTool>,
    /// A file that is also offered as a resource.
    pub notebook: Option<PathBuf>,
}

type ToolFn = dyn Fn(&Value) -> anyhow::Result<Value> + Send + Sync;

pub struct DemoTool {
    pub definition: Value,
    /// It first waits for its argument `seconds`, and reports progress meanwhile.
    pub waits: bool,
    pub run: Box<ToolFn>,
}

/// A read-only tool, whose properties without a default are required.
fn tool(
    name: &str,
    description: &str,
    properties: Value,
    run: impl Fn(&Value) -> anyhow::Result<Value> + Send + Sync + 'static,
) -> DemoTool {
    let required: Vec<_> = properties
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, it)| it.get("default").is_none())
        .map(|(name, _)| name)
        .collect();
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    let definition = json!({
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": { "readOnlyHint": true },
    });
    DemoTool {
        definition,
        waits: false,
        run: Box::new(run),
    }
}

fn writing(mut tool: DemoTool) -> DemoTool {
    tool.definition["annotations"]["readOnlyHint"] = false.into();
    tool
}

fn text<'a>(arguments: &'a Value, key: &str) -> anyhow::Result<&'a str> {
    arguments[key]
        .as_str()
        .with_context(|| format!("`{key}` is missing"))
}

fn string(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

pub fn local(name: &str, host: &Host) -> anyhow::Result<Toolbox> {
    let data = PathBuf::from(host.var_os("PLUGIN_DATA").unwrap_or(".".as_ref()));
    match name {
        "notes" => notes(data.join("notes.md")),
        "words" => Ok(words()),
        "dice" => Ok(dice()),
        "signer" => Ok(signer(
            host.var("SIGNING_KEY")
                .context("SIGNING_KEY is not set")?
                .to_owned(),
        )),
        "stock" => stock(data.join("stock.csv")),
        _ => bail!("the demo has no server `{name}`"),
    }
}

fn notes(file: PathBuf) -> anyhow::Result<Toolbox> {
    if !file.exists() {
        fs::write(
            &file,
            "- Space switches a plugin off, and its servers stop at once.\n- The release is on Friday.\n",
        )?;
    }
    let [adding, listing, searching, clearing] = [(); 4].map(|()| file.clone());
    let tools = vec![
        writing(tool(
            "add_note",
            "Add a note to the notebook.",
            json!({ "text": string("The note") }),
            move |arguments| {
                fs::write(
                    &adding,
                    format!(
                        "{}- {}\n",
                        fs::read_to_string(&adding)?,
                        text(arguments, "text")?
                    ),
                )?;
                Ok("Noted.".into())
            },
        )),
        tool(
            "list_notes",
            "List every note, oldest first.",
            json!({}),
            move |_| Ok(fs::read_to_string(&listing)?.into()),
        ),
        tool(
            "search_notes",
            "Find the notes that contain some text.",
            json!({ "query": string("Text to look for") }),
            move |arguments| {
                let (query, notes) = (
                    text(arguments, "query")?.to_lowercase(),
                    fs::read_to_string(&searching)?,
                );
                Ok(json!({
                    "matches": notes.lines().filter(|note| note.to_lowercase().contains(&query)).collect::<Vec<_>>(),
                }))
            },
        ),
        writing(tool(
            "clear_notes",
            "Delete every note.",
            json!({}),
            move |_| Ok(fs::write(&clearing, "").map(|()| "Cleared.")?.into()),
        )),
    ];
    Ok(Toolbox {
        name: "notes",
        instructions: "Search the notes before adding one, to avoid repeats.",
        tools,
        notebook: Some(file),
    })
}

pub fn units() -> Toolbox {
    let converter = |name, what: &str, units: &'static [(&str, f64)]| {
        let names: Vec<_> = units.iter().map(|(name, _)| name).collect();
        let unit = |description, default| {
            json!({
                "type": "string",
                "enum": names,
                "default": default,
                "description": description,
            })
        };
        let amount = json!({ "type": "number", "description": "How much" });
        let properties = json!({
            "value": amount,
            "from": unit("The unit it is in", names[0]),
            "to": unit("The unit you want", names[1]),
        });
        tool(
            name,
            &format!("Convert a {what} between metric and imperial units."),
            properties,
            move |arguments| {
                let chosen = |key, default: usize| {
                    units
                        .iter()
                        .find(|(name, _)| arguments[key] == *name)
                        .unwrap_or(&units[default])
                };
                let (value, from, to) = (
                    arguments["value"].as_f64().context("`value` is missing")?,
                    chosen("from", 0),
                    chosen("to", 1),
                );
                Ok(json!({ "value": (value * from.1 / to.1 * 1e4).round() / 1e4, "unit": to.0 }))
            },
        )
    };
    let tools = vec![
        converter(
            "convert_length",
            "length",
            &[("km", 1000.0), ("mi", 1609.344), ("m", 1.0), ("ft", 0.3048)],
        ),
        converter(
            "convert_mass",
            "mass",
            &[
                ("kg", 1.0),
                ("lb", 0.453_592_37),
                ("g", 0.001),
                ("oz", 0.028_349_523_125),
            ],
        ),
        converter(
            "convert_volume",
            "volume",
            &[
                ("l", 1.0),
                ("gal", 3.785_411_784),
                ("ml", 0.001),
                ("cup", 0.236_588_236_5),
            ],
        ),
    ];
    Toolbox {
        name: "units",
        instructions: "Results are rounded to four decimal places.",
        tools,
        notebook: None,
    }
}

pub fn clock() -> Toolbox {
    let zone = json!({ "zone": { "type": "string", "default": "UTC", "description": "A name such as Europe/Lisbon" } });
    let dates =
        json!({ "from": string("A date such as 2026-01-31"), "to": string("Another date") });
    let seconds = json!({
        "seconds": { "type": "integer", "minimum": 1, "maximum": 600, "default": 5, "description": "How long" },
    });
    let tools = vec![
        tool("now", "Tell the time in a time zone.", zone, |arguments| {
            Ok(jiff::Timestamp::now()
                .in_tz(text(arguments, "zone").unwrap_or("UTC"))?
                .strftime("%A %F %H:%M:%S %Z")
                .to_string()
                .into())
        }),
        tool(
            "days_between",
            "Count the days from one date to another.",
            dates,
            |arguments| {
                let (from, to): (Date, Date) = (
                    text(arguments, "from")?.parse()?,
                    text(arguments, "to")?.parse()?,
                );
                Ok(json!({ "days": from.duration_until(to).as_secs() / 86_400 }))
            },
        ),
        DemoTool {
            waits: true,
            ..tool(
                "timer",
                "Wait, and report progress. Try esc while it runs.",
                seconds,
                |_| Ok("Time is up.".into()),
            )
        },
    ];
    Toolbox {
        name: "clock",
        instructions: "Dates are written year first.",
        tools,
        notebook: None,
    }
}

fn words() -> Toolbox {
    let count = tool(
        "count",
        "Count the words and characters of a text.",
        json!({ "text": string("Any text") }),
        |arguments| {
            let text = text(arguments, "text")?;
            Ok(
                json!({ "words": text.split_whitespace().count(), "characters": text.chars().count() }),
            )
        },
    );
    Toolbox {
        name: "words",
        instructions: "A word is whatever stands between spaces.",
        tools: vec![count],
        notebook: None,
    }
}

fn dice() -> Toolbox {
    let roll = tool(
        "roll",
        "Roll a die.",
        json!({ "sides": { "type": "integer", "minimum": 2, "default": 6 } }),
        |arguments| {
            Ok(
                fastrand::u64(1..=arguments["sides"].as_u64().unwrap_or(6).max(1))
                    .to_string()
                    .into(),
            )
        },
    );
    Toolbox {
        name: "dice",
        instructions: "Not for cryptography.",
        tools: vec![roll],
        notebook: None,
    }
}

fn signer(key: String) -> Toolbox {
    let sign = tool(
        "fingerprint",
        "Hash a text together with your key.",
        json!({ "text": string("Any text") }),
        move |arguments| {
            let signed = format!("{key}\n{}", text(arguments, "text")?);
            Ok(sha256_hex(signed.as_bytes()).into())
        },
    );
    Toolbox {
        name: "signer",
        instructions: "Any text will do as the key.",
        tools: vec![sign],
        notebook: None,
    }
}

/// Fails to start until someone creates its file.
fn stock(file: PathBuf) -> anyhow::Result<Toolbox> {
    ensure!(
        file.exists(),
        "cannot open stock.csv: create it in plugin-data/warehouse, then retry"
    );
    let list = tool(
        "list_stock",
        "List what is in stock.",
        json!({}),
        move |_| Ok(fs::read_to_string(&file)?.into()),
    );
    Ok(Toolbox {
        name: "stock",
        instructions: "Each line is one item.",
        tools: vec![list],
        notebook: None,
    })
}
