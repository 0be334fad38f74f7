//! The `units` server, which converts between metric and imperial units.

use anyhow::Context;
use serde_json::{Value, json};

use super::Toolbox;
use super::tool::DemoTool;

struct Unit {
    symbol: &'static str,
    /// In metres, kilograms or litres.
    size: f64,
}

const fn unit(symbol: &'static str, size: f64) -> Unit {
    Unit { symbol, size }
}

/// Without other arguments, a tool converts from the first unit of its table to the second.
const DEFAULT_FROM: usize = 0;
const DEFAULT_TO: usize = 1;

const LENGTHS: &[Unit] = &[
    unit("km", 1000.0),
    unit("mi", 1609.344),
    unit("m", 1.0),
    unit("ft", 0.3048),
];

const MASSES: &[Unit] = &[
    unit("kg", 1.0),
    unit("lb", 0.453_592_37),
    unit("g", 0.001),
    unit("oz", 0.028_349_523_125),
];

const VOLUMES: &[Unit] = &[
    unit("l", 1.0),
    unit("gal", 3.785_411_784),
    unit("ml", 0.001),
    unit("cup", 0.236_588_236_5),
];

pub fn units() -> Toolbox {
    let instructions = "Results are rounded to four decimal places.";
    let tools = vec![
        converter("convert_length", "length", LENGTHS),
        converter("convert_mass", "mass", MASSES),
        converter("convert_volume", "volume", VOLUMES),
    ];
    Toolbox::new("units", instructions, tools)
}

fn converter(name: &str, quantity: &str, units: &'static [Unit]) -> DemoTool {
    let description = format!("Convert a {quantity} between metric and imperial units.");
    let properties = json!({
        "value": { "type": "number", "description": "How much" },
        "from": unit_schema("The unit it is in", units, &units[DEFAULT_FROM]),
        "to": unit_schema("The unit you want", units, &units[DEFAULT_TO]),
    });
    let run = move |arguments: &Value| convert(units, arguments);
    DemoTool::new(name, &description, properties, run)
}

fn unit_schema(description: &str, units: &[Unit], default: &Unit) -> Value {
    let symbols: Vec<&str> = units.iter().map(|unit| unit.symbol).collect();
    json!({
        "type": "string",
        "enum": symbols,
        "default": default.symbol,
        "description": description,
    })
}

fn convert(units: &[Unit], arguments: &Value) -> anyhow::Result<Value> {
    let chosen = |name: &str| units.iter().find(|unit| arguments[name] == unit.symbol);
    let from = chosen("from").unwrap_or(&units[DEFAULT_FROM]);
    let to = chosen("to").unwrap_or(&units[DEFAULT_TO]);
    let value = arguments["value"].as_f64().context("`value` is missing")?;

    let converted = value * from.size / to.size;
    let rounded = (converted * 1e4).round() / 1e4;
    Ok(json!({ "value": rounded, "unit": to.symbol }))
}
