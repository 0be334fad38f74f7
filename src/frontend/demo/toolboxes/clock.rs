//! The `clock` server: the time, the days between dates, and a timer that reports progress.

use jiff::Timestamp;
use jiff::civil::Date;
use serde_json::{Value, json};

use super::Toolbox;
use super::tool::{DemoTool, string_argument, string_schema};

const DEFAULT_ZONE: &str = "UTC";
const SECONDS_PER_DAY: i64 = 86_400;

pub fn clock() -> Toolbox {
    let tools = vec![now_tool(), days_between_tool(), timer_tool()];
    Toolbox::new("clock", "Dates are written year first.", tools)
}

fn now_tool() -> DemoTool {
    let properties = json!({
        "zone": {
            "type": "string",
            "default": DEFAULT_ZONE,
            "description": "A name such as Europe/Lisbon",
        },
    });
    DemoTool::new("now", "Tell the time in a time zone.", properties, now)
}

fn now(arguments: &Value) -> anyhow::Result<Value> {
    let zone = arguments["zone"].as_str().unwrap_or(DEFAULT_ZONE);
    let time = Timestamp::now().in_tz(zone)?;
    let formatted = time.strftime("%A %F %H:%M:%S %Z").to_string();
    Ok(formatted.into())
}

fn days_between_tool() -> DemoTool {
    let description = "Count the days from one date to another.";
    let properties = json!({
        "from": string_schema("A date such as 2026-01-31"),
        "to": string_schema("Another date"),
    });
    DemoTool::new("days_between", description, properties, days_between)
}

fn days_between(arguments: &Value) -> anyhow::Result<Value> {
    let from: Date = string_argument(arguments, "from")?.parse()?;
    let to: Date = string_argument(arguments, "to")?.parse()?;
    let days = from.duration_until(to).as_secs() / SECONDS_PER_DAY;
    Ok(json!({ "days": days }))
}

fn timer_tool() -> DemoTool {
    let description = "Wait, and report progress. Try esc while it runs.";
    let properties = json!({
        "seconds": {
            "type": "integer",
            "minimum": 1,
            "maximum": 600,
            "default": 5,
            "description": "How long",
        },
    });
    let finish = |_: &Value| Ok("Time is up.".into());
    DemoTool::new("timer", description, properties, finish).waiting()
}
