//! Keeps a remote server's `headersHelper` from running until the user has allowed that command.

use serde_json::json;

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::digest::sha256_hex;
use crate::model::outline::{ServerRow, ShownHelper};
use crate::model::server::ServerSpec;

/// A yes is to one command for one address, since what the command prints goes there.
pub fn take_unless_allowed(spec: &mut ServerSpec, allowed: Option<&str>) -> Option<ShownHelper> {
    let ServerSpec::Remote(remote) = spec else {
        return None;
    };
    let helper = remote.headers_helper.as_ref()?;

    let subject = json!([helper.command, remote.url.identity()]);
    let digest = sha256_hex(subject.to_string().as_bytes());
    let shown = ShownHelper {
        command: helper.describe(),
        is_allowed: allowed == Some(&digest),
        digest,
    };

    if !shown.is_allowed {
        remote.headers_helper = None;
    }
    Some(shown)
}

pub fn warning(row: &ServerRow) -> Option<Diagnostic> {
    row.unallowed_helper()?;
    let message = "its headers come from a command, which waits for your yes to run";
    let help = format!("run `plugdeck login {}`", row.id);

    Some(Diagnostic {
        plugin: row.origin.plugin().map(str::to_owned),
        server: Some(row.key.clone()),
        line: Some(row.line),
        ..Diagnostic::warning(Code::HelperNotAllowed, &row.file, message, help)
    })
}
