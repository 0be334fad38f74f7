//! Keeps a remote server's `headersHelper` from running until the user has allowed that command.

use serde_json::json;

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::digest::sha256_hex;
use crate::model::outline::{ServerRow, UnallowedHelper};
use crate::model::server::ServerSpec;

/// A yes is to one command for one address, since what the command prints goes there.
pub fn take_unless_allowed(
    spec: &mut ServerSpec,
    allowed: Option<&str>,
) -> Option<UnallowedHelper> {
    let ServerSpec::Remote(remote) = spec else {
        return None;
    };
    let helper = remote.headers_helper.as_ref()?;

    let subject = json!([helper.command, remote.url.identity()]);
    let digest = sha256_hex(subject.to_string().as_bytes());
    if allowed == Some(&digest) {
        return None;
    }

    let command = helper.describe();
    remote.headers_helper = None;
    Some(UnallowedHelper { command, digest })
}

pub fn warning(row: &ServerRow) -> Option<Diagnostic> {
    let command = &row.unallowed_helper.as_ref()?.command;
    let message = format!("its headers come from `{command}`, which waits for your yes to run");
    let help = format!("run `plugdeck login {}`", row.id);

    Some(Diagnostic {
        plugin: row.origin.plugin().map(str::to_owned),
        server: Some(row.key.clone()),
        line: Some(row.line),
        ..Diagnostic::warning(Code::HelperNotAllowed, &row.file, message, help)
    })
}
