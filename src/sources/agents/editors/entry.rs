//! A server's entry in an editor's `mcp.json`, and the editors' placeholders.

use std::path::{MAIN_SEPARATOR_STR, PathBuf};

use super::env_file;
use crate::base::diagnostic::Code;
use crate::base::document::{self, Member, Node, NodeKind, Report};
use crate::base::host::Host;
use crate::model::server::{FolderForm, ServerSpec, Template};
use crate::sources::agents::AgentScan;
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::placeholders::{Placeholders, VariableSyntax};
use crate::sources::formats::entry::ServerEntry;

pub struct EditorEntry {
    pub entry: ServerEntry,

    /// Where its `envFile` is.
    pub env_file: Option<PathBuf>,
}

/// With the placeholders that both editors have, and `variables`.
pub fn launch_rules(scan: &AgentScan<'_>, variables: &'static [VariableSyntax]) -> LaunchRules {
    let project = scan.working_folder();
    let texts = [
        (
            "${workspaceFolderBasename}",
            FolderForm::Name.spell(project),
        ),
        ("${pathSeparator}", MAIN_SEPARATOR_STR.to_owned()),
        ("${/}", MAIN_SEPARATOR_STR.to_owned()),
    ];

    let placeholders = Placeholders {
        variables,
        fixed: texts.map(|(name, text)| (name.to_owned(), text)).into(),
        ..Placeholders::default()
    };
    let placeholders = placeholders
        .with_folder("${workspaceFolder}", project)
        .with_folder("${userHome}", &scan.host.home);
    LaunchRules::new(scan, placeholders, |_| true)
}

pub fn read(
    report: &mut Report<'_>,
    member: &Member,
    rules: &LaunchRules,
    host: &Host,
) -> EditorEntry {
    let env_file = env_file_path(&member.value, rules, host);

    let mut from_file = Vec::new();
    let read_with_file = |report: &mut Report<'_>, fields: &Node, server: &mut Declaration| {
        read_fields(report, fields, server);

        let Some(path) = env_file.as_ref().filter(|_| server.command.is_some()) else {
            return;
        };
        match document::read_text(path, document::MAX_BYTES) {
            Ok(text) => from_file = env_file::parse(&text),
            Err(problem) => {
                let path = host.abbreviate(path);
                let message = format!("its `envFile`, {path}, is of no use: {}", problem.message);
                report.error(problem.code, fields.offset, message, problem.help);
            }
        }
    };
    let declaration = Declaration::read(report, member, &member.key, read_with_file);

    // The entry's own variables win, and those of the file are taken as they are.
    let mut entry = rules.entry(declaration);
    if let Ok(ServerSpec::Local(spec)) = &mut entry.spec {
        from_file.retain(|(name, _)| member.value.at(&["env", name]).is_none());
        spec.declared_names
            .extend(from_file.iter().map(|(name, _)| name.clone()));

        let literal = |(name, value)| (name, Template::literal(value));
        spec.env.extend(from_file.into_iter().map(literal));
    }
    EditorEntry { entry, env_file }
}

fn read_fields(report: &mut Report<'_>, fields: &Node, server: &mut Declaration) {
    // A variable may be a number, or null.
    let mut usual = fields.members().to_vec();
    usual.retain(|field| field.key != "env" || !field.value.is_object());
    let usual = Node {
        offset: fields.offset,
        kind: NodeKind::Object(usual),
    };
    Declaration::read_usual_fields(report, &usual, server);

    for variable in fields.get("env").into_iter().flat_map(Node::members) {
        let value = variable.value.to_text();
        server
            .env
            .extend(value.map(|value| (variable.key.clone(), value)));
    }

    if let Some(flag) = fields.member("sandboxEnabled")
        && flag.value.as_bool() == Some(true)
    {
        let message = "a copy of this server runs without the editor's sandbox";
        let help = "connect it here only if you trust it";
        report.warn(Code::UnknownField, flag.offset, message, help);
    }
}

fn env_file_path(fields: &Node, rules: &LaunchRules, host: &Host) -> Option<PathBuf> {
    let template = rules.placeholders.expand(fields.text("envFile")?);
    let filled = template.fill(&|hole| Some(hole.variable()?.inherited_value(host)?.to_owned()));
    Some(rules.cwd_base.join(host.expand_home(&filled.ok()?)))
}
