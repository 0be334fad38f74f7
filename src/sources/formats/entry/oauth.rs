//! Reads how a host's entry wants its sign-in: Claude's and Codex's `oauth`, or Cursor's `auth`.

use super::Scope;
use super::expand::{EntryField, expand};
use super::tuning::given;
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Node, Report};
use crate::model::server::{DeclaredSignIn, Template, address};

const CLIENT_ID_KEYS: &[&str] = &["clientId", "client_id", "CLIENT_ID"];
const CLIENT_SECRET_KEYS: &[&str] = &["clientSecret", "client_secret", "CLIENT_SECRET"];
const CALLBACK_PORT_KEYS: &[&str] = &["callbackPort", "callback_port"];

pub fn read(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> DeclaredSignIn {
    let client_field = |keys: &[&str]| {
        let mut objects = ["oauth", "auth"]
            .into_iter()
            .filter_map(|key| fields.get(key));
        objects.find_map(|object| keys.iter().find_map(|key| given(object, key)))
    };

    let client_id = client_field(CLIENT_ID_KEYS).and_then(|id| read_template(report, id, scope));
    let client_secret =
        client_field(CLIENT_SECRET_KEYS).and_then(|secret| read_template(report, secret, scope));
    let callback_port = client_field(CALLBACK_PORT_KEYS)
        .and_then(|port| report.whole_number(port, u16::MAX.into()));

    // Codex has these two beside `oauth`, and not in it.
    let scopes = client_field(&["scopes"]).or(given(fields, "scopes"));
    let scopes = scopes.map(|scopes| read_scopes(report, scopes));
    let resource = given(fields, "oauth_resource").and_then(|resource| report.string(resource));
    let resource = resource
        .map(str::trim)
        .filter(|resource| !resource.is_empty());

    let metadata_url = client_field(&["authServerMetadataUrl"]);

    DeclaredSignIn {
        metadata_url: metadata_url.and_then(|url| read_metadata_url(report, url)),
        client_id,
        client_secret,
        callback_port: callback_port.map(|port| port as u16),
        scopes: scopes.unwrap_or_default(),
        resource: resource.map(str::to_owned),
    }
}

fn read_metadata_url(report: &mut Report<'_>, member: &Member) -> Option<String> {
    let written = report.string(member)?;

    // A warning, since the server may well work without a sign-in.
    let allows_plain_http = false;
    if let Err(error) = address::parse_url(written, allows_plain_http) {
        let message = format!("`{}` is ignored: {error}", member.key);
        report.warn(Code::InvalidUrl, member.value.offset, message, error.help());
        return None;
    }
    Some(written.to_owned())
}

fn read_template(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) -> Option<Template> {
    let written = member.value.as_str()?;
    let offset = member.value.offset;
    Some(expand(report, written, offset, EntryField::Header, scope))
}

/// Claude has them in one string, as OAuth does. The others have a list.
fn read_scopes(report: &mut Report<'_>, scopes: &Member) -> Vec<String> {
    match scopes.value.as_str() {
        Some(joined) => joined.split_whitespace().map(str::to_owned).collect(),
        None => report.owned_strings(scopes),
    }
}
