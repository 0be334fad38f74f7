//! Reads the fields of a `streamable-http` or `sse` entry.

use std::collections::HashSet;

use http::{HeaderName, HeaderValue};

use super::expand::{EntryField, expand};
use super::tuning::given;
use super::{Dialect, Scope, credential, local, oauth};
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Node, Report};
use crate::model::server::address::{self, UrlError};
use crate::model::server::{
    DeclaredSignIn, Fallback, HeadersHelper, OAuthClient, RemoteSpec, Template, Transport, Variable,
};

pub fn read(
    report: &mut Report<'_>,
    fields: &Node,
    transport: Transport,
    scope: &Scope<'_>,
) -> Option<RemoteSpec> {
    // A missing URL does not end the reading, so that the other problems are reported too.
    let url = read_url(report, fields, scope);
    let headers = read_headers(report, fields, scope);
    let headers_helper = read_helper(report, fields, scope);
    let sign_in = if scope.dialect == Dialect::Host {
        oauth::read(report, fields, scope)
    } else {
        DeclaredSignIn::default()
    };

    Some(RemoteSpec {
        transport,
        url: url?,
        headers: headers.accepted,
        optional_headers: headers.optional,
        headers_helper,
        allows_plain_http: allows_plain_http(scope),
        sign_in,
        oauth: OAuthClient::default(),
    })
}

fn read_helper(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> Option<HeadersHelper> {
    let member = given(fields, "headersHelper").filter(|_| scope.dialect == Dialect::Host)?;

    Some(HeadersHelper {
        command: report.string(member)?.to_owned(),
        folder: scope.root.to_owned(),
        plugin_variables: local::reserved_env(scope),
    })
}

fn allows_plain_http(scope: &Scope<'_>) -> bool {
    scope.dialect.is_own()
}

fn read_url(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> Option<Template> {
    let member = report.required(fields, "url", "give the server's address in `url`")?;
    let written = report.string(member)?;
    let offset = member.value.offset;
    let mut url = expand(report, written, offset, EntryField::Url, scope);

    // A variable that the URL cannot do without is not optional, whatever the manifest says.
    if url_fault(&url, scope).is_some() {
        url.require_blanks();
    }

    if let Some(error) = url_fault(&url, scope) {
        let code = if error == UrlError::Insecure {
            Code::InsecureUrl
        } else {
            Code::InvalidUrl
        };
        report.error(code, offset, error.to_string(), error.help());
    }
    Some(url)
}

/// A URL that waits for a variable is checked when it gets one.
fn url_fault(url: &Template, scope: &Scope<'_>) -> Option<UrlError> {
    let filled = url.fill(&|_| None).ok()?;
    address::parse_url(&filled, allows_plain_http(scope)).err()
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
    optional: Vec<String>,
    seen: HashSet<HeaderName>,
}

impl EntryHeaders {
    /// Reads an object that gives each header's value.
    fn read_values(&mut self, report: &mut Report<'_>, headers: &Member, scope: &Scope<'_>) {
        for (member, written) in report.string_map(headers) {
            let name = &member.key;
            let value_offset = member.value.offset;

            if HeaderValue::from_bytes(written.as_bytes()).is_err() {
                let message = format!("the value of `{name}` is not a valid HTTP header value");
                let help = "remove line breaks and control characters";
                report.error(Code::InvalidHeader, value_offset, message, help);
            }

            let value = expand(report, written, value_offset, EntryField::Header, scope);
            credential::warn_if_literal(report, member, &value, scope);
            self.add(report, name, member.offset, value);
        }
    }

    /// Reads an object that names the variable which holds each header's value. Codex leaves out a
    /// header whose variable has none.
    fn read_variables(&mut self, report: &mut Report<'_>, headers: &Member) {
        for (member, variable) in report.string_map(headers) {
            let mut value = Template::default();
            value.push_variable(Variable::given(variable, Fallback::Blank));
            self.add(report, &member.key, member.offset, value);
            self.optional.push(member.key.clone());
        }
    }

    fn read_bearer_variable(&mut self, report: &mut Report<'_>, member: &Member) {
        let Some(variable) = report.string(member) else {
            return;
        };

        let mut value = Template::literal("Bearer ");
        value.push_variable(Variable::given(variable, Fallback::Required));
        self.add(report, "Authorization", member.offset, value);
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
