//! The fields of a `streamable-http` or `sse` entry.

use std::collections::HashSet;

use super::expand::{EntryField, expand};
use super::{Dialect, Scope, warn_of_credential};
use crate::base::diagnostic::Code;
use crate::base::document::Report;
use crate::base::document::{Member, Node};
use crate::model::server::address::{self, UrlFault};
use crate::model::server::{OAuthClient, RemoteSpec, Template, Transport};

pub fn read(
    report: &mut Report<'_>,
    fields: &Node,
    transport: Transport,
    scope: &Scope<'_>,
) -> Option<RemoteSpec> {
    let allows_plain_http = scope.dialect == Dialect::Workspace;
    let url = report.required(fields, "url", "give the server's address in `url`");
    let url = url.and_then(|member| read_url(report, member, allows_plain_http, scope));
    let mut headers = Headers::default();
    headers.read_literal(report, fields.member("headers"), scope);
    let mut oauth = OAuthClient::default();
    if scope.dialect == Dialect::Host {
        headers.read_literal(report, fields.member("http_headers"), scope);
        headers.read_from_variables(report, fields);
        oauth = read_oauth_client(report, fields);
    }
    Some(RemoteSpec {
        transport,
        url: url?,
        headers: headers.kept,
        allows_plain_http,
        oauth,
    })
}

fn read_url(
    report: &mut Report<'_>,
    member: &Member,
    allows_plain_http: bool,
    scope: &Scope<'_>,
) -> Option<Template> {
    let (written, at) = (report.string(member)?, member.value.at);
    let url = expand(report, written, at, EntryField::Url, scope);
    // A URL that waits for a variable is checked when it gets one.
    if let Some(Err(fault)) = url
        .fill(|_| None)
        .ok()
        .map(|filled| address::parse_url(&filled, allows_plain_http))
    {
        let code = if fault == UrlFault::Insecure {
            Code::InsecureUrl
        } else {
            Code::InvalidUrl
        };
        report.error(code, at, fault.to_string(), fault.help());
    }
    Some(url)
}

#[derive(Default)]
struct Headers {
    kept: Vec<(String, Template)>,
    seen: HashSet<http::HeaderName>,
}

impl Headers {
    fn read_literal(
        &mut self,
        report: &mut Report<'_>,
        headers: Option<&Member>,
        scope: &Scope<'_>,
    ) {
        for (member, written) in headers
            .map(|headers| report.string_map(headers))
            .unwrap_or_default()
        {
            if http::HeaderValue::from_bytes(written.as_bytes()).is_err() {
                let message = format!(
                    "the value of `{}` is not a valid HTTP header value",
                    member.key
                );
                report.error(
                    Code::InvalidHeader,
                    member.value.at,
                    message,
                    "remove line breaks and control characters",
                );
            }
            let value = expand(report, written, member.value.at, EntryField::Header, scope);
            warn_of_credential(report, member, &value, scope);
            self.add(report, &member.key, member.at, value);
        }
    }

    /// Codex names the variable that holds a header's value.
    fn read_from_variables(&mut self, report: &mut Report<'_>, fields: &Node) {
        let holding = |prefix: &str, variable: &str| {
            let mut value = Template::default();
            value.push_text(prefix);
            value.push_variable(variable, None);
            value
        };
        for (member, variable) in fields
            .member("env_http_headers")
            .map(|map| report.string_map(map))
            .unwrap_or_default()
        {
            self.add(report, &member.key, member.at, holding("", variable));
        }
        if let Some(member) = fields.member("bearer_token_env_var")
            && let Some(variable) = report.string(member)
        {
            self.add(
                report,
                "Authorization",
                member.at,
                holding("Bearer ", variable),
            );
        }
    }

    fn add(&mut self, report: &mut Report<'_>, name: &str, at: usize, value: Template) {
        let Ok(parsed) = http::HeaderName::try_from(name) else {
            let help = "use letters, digits and `-`, without spaces or a colon";
            return report.error(
                Code::InvalidHeader,
                at,
                "this is not a valid HTTP header name",
                help,
            );
        };
        if !self.seen.insert(parsed) {
            let message =
                format!("the header `{name}` is given twice; case does not tell names apart");
            report.error(Code::InvalidHeader, at, message, "keep one of them");
        } else if address::is_client_header(name) {
            report.warn(
                Code::HeaderIgnored,
                at,
                format!("`{name}` is ignored: the client writes it itself"),
                "remove it",
            );
        } else {
            self.kept.push((name.to_owned(), value));
        }
    }
}

/// Claude's and Codex's `oauth`, or Cursor's `auth`. An id that is itself a variable is left for the user to set.
fn read_oauth_client(report: &mut Report<'_>, fields: &Node) -> OAuthClient {
    let Some(oauth) = fields.get("oauth").or(fields.get("auth")) else {
        return OAuthClient::default();
    };
    let client_id = ["clientId", "client_id", "CLIENT_ID"]
        .into_iter()
        .find_map(|key| oauth.text(key));
    let port = oauth
        .member("callbackPort")
        .or(oauth.member("callback_port"));
    OAuthClient {
        client_id: client_id.filter(|id| !id.contains("${")).map(str::to_owned),
        metadata_url: None,
        callback_port: port
            .and_then(|port| report.whole_number(port, u16::MAX.into()))
            .map(|port| port as u16),
    }
}
