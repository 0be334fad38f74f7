//! The top level of the standard's `mcp.json`, which the `vellum` format uses too.

use crate::base::diagnostic::{Code, Severity};
use crate::base::document::{Node, Report};

pub const FILE: &str = "mcp.json";
pub const SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
pub const FIELDS: &[&str] = &["$schema", "mcpServers"];

pub const DRAFT: &str = "Agent Plugins 1.1.0 is still a draft, which plugdeck does not read";

pub fn is_draft(root: &Node) -> bool {
    let schema = root.text("$schema").unwrap_or_default();
    schema.starts_with("https://agent-plugins.org/schemas/1.1.0/")
}

/// Reports a `$schema` that is missing, or is not `expected`.
pub fn check_schema(report: &mut Report<'_>, root: &Node, expected: &str, severity: Severity) {
    let Some(schema) = root.get("$schema") else {
        let message = "`$schema` is missing";
        let help = format!("add \"$schema\": \"{expected}\"");
        report.add(severity, Code::SchemaMissing, root.offset, message, help);
        return;
    };

    if is_draft(root) {
        let help = format!("until it is final, write \"{expected}\", or add a host's manifest");
        report.add(
            severity,
            Code::SchemaUnsupported,
            schema.offset,
            DRAFT,
            help,
        );
    } else if schema.as_str() != Some(expected) {
        let written = schema.as_str().unwrap_or(schema.describe());
        let message = format!(
            "`$schema` is not that of Agent Plugins 1.0.0, the supported version: {written}"
        );
        let help = format!("write \"{expected}\"");
        report.add(
            severity,
            Code::SchemaUnsupported,
            schema.offset,
            message,
            help,
        );
    }
}

/// The `mcpServers` object. Reports an error if there is none.
pub fn required_servers<'a>(report: &mut Report<'_>, root: &'a Node) -> Option<&'a Node> {
    let help = "put the servers inside \"mcpServers\": { … }";
    let member = report.required(root, "mcpServers", help)?;
    report.object(member)
}
