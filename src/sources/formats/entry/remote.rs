//! Reads the fields of a `streamable-http` or `sse` entry.

use std::collections::HashSet;

use http::{HeaderName, HeaderValue};

use super::expand::{EntryField, expand};
use super::{Dialect, Scope, credential};
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Node, Report};
use crate::model::server::address::{self, UrlFault};
use crate::model::server::{OAuthClient, RemoteSpec, Template, Transport};

pub fn read(
    report: &mut Report<'_>,
    fields: &Node,
    transport: Transport,
    scope: &Scope<'_>,
) -> Option<RemoteSpec> {
    // A missing URL does not end the reading, so that the other problems are reported too.
    let url = read_url(report, fields, scope);
    let headers = read_headers(report, fields, scope);
    let oauth = if scope.dialect == Dialect::Host {
        read_oauth_client(report, fields)
    } else {
        OAuthClient::default()
    };

    Some(RemoteSpec {
        transport,
        url: url?,
        headers: headers.accepted,
        allows_plain_http: allows_plain_http(scope),
        oauth,
    })
}

fn allows_plain_http(scope: &Scope<'_>) -> bool {
    scope.dialect == Dialect::Workspace
}

fn read_url(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> Option<Template> {
    let member = report.required(fields, "url", "give the server's address in `url`")?;
    let written = report.string(member)?;
    let offset = member.value.at;
    let url = expand(report, written, offset, EntryField::Url, scope);

    // A URL that waits for a variable is checked when it gets one.
    if let Ok(filled) = url.fill(|_| None)
        && let Err(error) = address::parse_url(&filled, allows_plain_http(scope))
    {
        let code = if error == UrlFault::Insecure {
            Code::InsecureUrl
        } else {
            Code::InvalidUrl
        };
        report.error(code, offset, error.to_string(), error.help());
    }
    Some(url)
}

fn read_headers(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> EntryHeaders {
    let mut headers = EntryHeaders::default();
    if let Some(member) = fields.member("headers") {
        headers.read_values(report, member, scope);
    }
    if scope.dialect != Dialect::Host {
        return headers;
    }

    // Codex has three more fields for headers.
    if let Some(member) = fields.member("http_headers") {
        headers.read_values(report, member, scope);
    }
    if let Some(member) = fields.member("env_http_headers") {
        headers.read_variables(report, member);
    }
    if let Some(member) = fields.member("bearer_token_env_var") {
        headers.read_bearer_variable(report, member);
    }
    headers
}

/// The headers of one entry, collected from all of its fields.
#[derive(Default)]
struct EntryHeaders {
    accepted: Vec<(String, Template)>,
    seen: HashSet<HeaderName>,
}

impl EntryHeaders {
    /// Reads an object that gives each header's value.
    fn read_values(&mut self, report: &mut Report<'_>, headers: &Member, scope: &Scope<'_>) {
        for (member, written) in report.string_map(headers) {
            let name = &member.key;
            let value_offset = member.value.at;

            if HeaderValue::from_bytes(written.as_bytes()).is_err() {
                let message = format!("the value of `{name}` is not a valid HTTP header value");
                let help = "remove line breaks and control characters";
                report.error(Code::InvalidHeader, value_offset, message, help);
            }

            let value = expand(report, written, value_offset, EntryField::Header, scope);
            credential::warn_if_literal(report, member, &value, scope);
            self.add(report, name, member.at, value);
        }
    }

    /// Reads an object that names the variable which holds each header's value.
    fn read_variables(&mut self, report: &mut Report<'_>, headers: &Member) {
        for (member, variable) in report.string_map(headers) {
            let mut value = Template::default();
            value.push_variable(variable, None);
            self.add(report, &member.key, member.at, value);
        }
    }

    fn read_bearer_variable(&mut self, report: &mut Report<'_>, member: &Member) {
        let Some(variable) = report.string(member) else {
            return;
        };

        let mut value = Template::literal("Bearer ");
        value.push_variable(variable, None);
        self.add(report, "Authorization", member.at, value);
    }

    fn add(&mut self, report: &mut Report<'_>, name: &str, offset: usize, value: Template) {
        let Ok(parsed_name) = HeaderName::try_from(name) else {
            let message = "this is not a valid HTTP header name";
            let help = "use letters, digits and `-`, without spaces or a colon";
            report.error(Code::InvalidHeader, offset, message, help);
            return;
        };

        let is_new = self.seen.insert(parsed_name);
        if !is_new {
            let message =
                format!("the header `{name}` is given twice; case does not tell names apart");
            report.error(Code::InvalidHeader, offset, message, "keep one of them");
            return;
        }

        if address::is_client_header(name) {
            let message = format!("`{name}` is ignored: the client writes it itself");
            report.warn(Code::HeaderIgnored, offset, message, "remove it");
            return;
        }

        self.accepted.push((name.to_owned(), value));
    }
}

/// Reads Claude's and Codex's `oauth`, or Cursor's `auth`.
fn read_oauth_client(report: &mut Report<'_>, fields: &Node) -> OAuthClient {
    let Some(oauth) = fields.get("oauth").or(fields.get("auth")) else {
        return OAuthClient::default();
    };

    // An id that is itself a variable is left for the user to set.
    let client_id = ["clientId", "client_id", "CLIENT_ID"]
        .into_iter()
        .find_map(|key| oauth.text(key))
        .filter(|id| !id.contains("${"));

    let callback_port = oauth
        .member("callbackPort")
        .or(oauth.member("callback_port"))
        .and_then(|port| report.whole_number(port, u16::MAX.into()));

    OAuthClient {
        client_id: client_id.map(str::to_owned),
        metadata_url: None,
        callback_port: callback_port.map(|port| port as u16),
    }
}
