//! Whether Gemini CLI trusts the folder that it is started in.

use std::path::Path;

use super::settings;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Member, Node, Syntax};
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::AgentFile;

pub const UNTRUSTED: &str =
    "Gemini CLI is told not to trust this folder. Change that with `/permissions` there.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FolderTrust {
    Given,

    /// It asks before it starts a conversation, so things are listed as they are after a yes.
    Undecided,

    /// It starts no server at all, and reads none of the project's files.
    Refused,
}

pub fn read(scan: &mut AgentScan<'_>, user_settings: Option<&Document>) -> FolderTrust {
    let forced = scan.host.var("GEMINI_CLI_TRUST_WORKSPACE");
    if forced == Some("false") || scan.host.var("GEMINI_RESTRICTED_MODE") == Some("true") {
        return FolderTrust::Refused;
    }

    let keys = ["security", "folderTrust", "enabled"];
    let asks = user_settings.and_then(|settings| settings.root.at(&keys));
    if forced == Some("true") || asks.and_then(Node::as_bool) == Some(false) {
        return FolderTrust::Given;
    }

    let path = match scan.host.var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH") {
        Some(named) => scan.working_folder().join(named),
        None => settings::user_folder(scan).join("trustedFolders.json"),
    };
    let file = AgentFile::new(path, Syntax::Jsonc);
    let Some(rules) = scan.document_or_else(&file, "Gemini CLI does not start") else {
        return FolderTrust::Undecided;
    };

    let rules = rules.root.members().iter();
    let covering = rules.filter(|rule| covers(rule, scan.working_folder()));
    let longest = covering.rev().max_by_key(|rule| rule.key.len());
    match longest.and_then(|rule| rule.value.as_str()) {
        Some("TRUST_FOLDER" | "TRUST_PARENT") => FolderTrust::Given,
        Some("DO_NOT_TRUST") => FolderTrust::Refused,
        _ => FolderTrust::Undecided,
    }
}

fn covers(rule: &Member, folder: &Path) -> bool {
    let mut named = Path::new(&rule.key);
    if rule.value.as_str() == Some("TRUST_PARENT") {
        named = named.parent().unwrap_or(named);
    }
    dunce::canonicalize(named).is_ok_and(|resolved| folder.starts_with(resolved))
}

impl FolderTrust {
    /// Says what it means for a project's settings, if they are in doubt.
    pub fn warn_of(self, scan: &mut AgentScan<'_>, project_file: &Path) {
        let message = match self {
            Self::Given => return,
            Self::Undecided => "Gemini CLI reads this file only once you trust the folder",
            Self::Refused => "Gemini CLI ignores this file, since it does not trust the folder",
        };
        let help = "start `gemini` there, and trust the folder";
        let warning = Diagnostic::warning(Code::FileNotRead, project_file, message, help);
        scan.diagnostics.push(warning);
    }
}
