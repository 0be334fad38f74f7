//! Which variables Gemini CLI keeps from a server.

use std::ffi::OsStr;

use super::settings::GeminiSettings;
use crate::base::host::Host;
use crate::model::agent::AgentScope;

const ALLOWED: &[&str] = &["security", "environmentVariableRedaction", "allowed"];
const BLOCKED: &[&str] = &["security", "environmentVariableRedaction", "blocked"];

const ALWAYS_PASSED: &str = "PATH SYSTEMROOT COMSPEC PATHEXT WINDIR TEMP TMP USERPROFILE \
    SYSTEMDRIVE HOME LANG SHELL TMPDIR USER LOGNAME TERM COLORTERM";

const SECRET_NAMES: &str = "CLIENT_ID DB_URI CONNECTION_STRING AWS_DEFAULT_REGION AZURE_CLIENT_ID \
    AZURE_TENANT_ID SLACK_WEBHOOK_URL TWILIO_ACCOUNT_SID DATABASE_URL GOOGLE_CLOUD_PROJECT \
    GOOGLE_CLOUD_ACCOUNT FIREBASE_PROJECT_ID";

const SECRET_NAME_PARTS: &str =
    "TOKEN SECRET PASSWORD PASSWD KEY AUTH CREDENTIAL CREDS PRIVATE CERT";

/// They make an interpreter or the linker load code, so no entry may set them.
const LOADER_NAMES: &str = "NODE_OPTIONS NODE_CLI_FLAGS _FORCE_NODE_OPTIONS NODE_PATH \
    ELECTRON_RUN_AS_NODE PYTHONPATH PYTHONSTARTUP RUBYOPT RUBYLIB PERL5OPT PERL5LIB PERL5DB \
    LD_PRELOAD LD_AUDIT LD_DEBUG LD_PROFILE LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES \
    DYLD_FORCE_FLAT_NAMESPACE DYLD_LIBRARY_PATH DYLD_FRAMEWORK_PATH DYLD_FALLBACK_LIBRARY_PATH \
    DYLD_FALLBACK_FRAMEWORK_PATH BASH_ENV ENV JAVA_TOOL_OPTIONS _JAVA_OPTIONS CLASSPATH \
    DOTNET_STARTUP_HOOKS CORECLR_PROFILER_PATH CORECLR_ENABLE_PROFILING";

/// A kind of token, known by how it starts.
struct TokenShape {
    prefixes: &'static str,
    least_rest: usize,
}

const TOKEN_SHAPES: [TokenShape; 5] = [
    TokenShape::new("GHP_ GHO_ GHU_ GHS_ GHR_ GITHUB_PAT_", 36),
    TokenShape::new("AIZASY", 33),
    TokenShape::new("AKIA", 16),
    TokenShape::new("SK_LIVE_ SK_TEST_ RK_LIVE_ RK_TEST_", 24),
    TokenShape::new("XOXA- XOXB- XOXP- XOXR-", 1),
];

pub struct VariableFilter<'a> {
    host: &'a Host,
    allowed: Vec<&'a str>,
    blocked: Vec<&'a str>,

    /// In a GitHub workflow, only what is known to be harmless is passed.
    is_strict: bool,

    /// Whether the project's settings give one of the lists.
    pub is_from_project: bool,
}

impl<'a> VariableFilter<'a> {
    pub fn new(host: &'a Host, settings: &'a GeminiSettings) -> Self {
        let list = |keys| settings.deciding(keys)?.list(keys);
        let mut deciding = [ALLOWED, BLOCKED]
            .into_iter()
            .filter_map(|keys| settings.deciding(keys));

        Self {
            host,
            allowed: list(ALLOWED).unwrap_or_default(),
            blocked: list(BLOCKED).unwrap_or_default(),
            is_strict: host.var("GITHUB_SHA").is_some() || host.var("SURFACE") == Some("Github"),
            is_from_project: deciding.any(|layer| layer.scope != AgentScope::User),
        }
    }

    pub fn passes_on(&self, variable: &OsStr) -> bool {
        let name = variable.to_string_lossy().to_uppercase();
        let is_in = |list: &[&str]| list.iter().any(|item| item.eq_ignore_ascii_case(&name));

        if name.starts_with("GEMINI_CLI_") {
            return true;
        }

        let value = self.host.variables.get(variable);
        if value.is_some_and(|value| looks_secret(&value.to_string_lossy().to_uppercase())) {
            return false;
        }

        if name.starts_with("GIT_CONFIG_") || is_in(&self.allowed) {
            return true;
        }
        if is_in(&self.blocked) {
            return false;
        }

        let mut secret_parts = SECRET_NAME_PARTS.split(' ');
        let sounds_secret =
            has_word(SECRET_NAMES, &name) || secret_parts.any(|part| name.contains(part));
        has_word(ALWAYS_PASSED, &name) || !(self.is_strict || sounds_secret)
    }
}

pub fn is_barred_from_entries(name: &str) -> bool {
    has_word(LOADER_NAMES, &name.to_uppercase())
}

fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// `value` is in upper case.
fn looks_secret(value: &str) -> bool {
    value.contains("PRIVATE KEY-----")
        || value.contains("-----BEGIN CERTIFICATE-----")
        || has_url_with_password(value)
        || has_web_token(value)
        || TOKEN_SHAPES.iter().any(|shape| shape.occurs_in(value))
}

fn has_url_with_password(value: &str) -> bool {
    let has_password = |rest: &str| {
        let url = rest.split(char::is_whitespace).next().unwrap_or_default();
        url.split_once(':')
            .is_some_and(|(_, after_user)| after_user.contains('@'))
    };
    texts_after(value, "HTTP:// HTTPS:// FTP:// SMTP://").any(has_password)
}

fn has_web_token(value: &str) -> bool {
    texts_after(value, "EYJ").any(|rest| {
        let token = rest.chars().take_while(|&c| is_in_token(c) || c == '.');
        token.filter(|&c| c == '.').count() >= 2
    })
}

/// What follows each place where `value` has one of `prefixes`.
fn texts_after<'v>(value: &'v str, prefixes: &'v str) -> impl Iterator<Item = &'v str> {
    let places = prefixes
        .split(' ')
        .flat_map(|prefix| value.match_indices(prefix));
    places.map(|(start, prefix)| &value[start + prefix.len()..])
}

fn is_in_token(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

impl TokenShape {
    const fn new(prefixes: &'static str, least_rest: usize) -> Self {
        Self {
            prefixes,
            least_rest,
        }
    }

    fn occurs_in(&self, value: &str) -> bool {
        texts_after(value, self.prefixes)
            .any(|rest| rest.chars().take_while(|&c| is_in_token(c)).count() >= self.least_rest)
    }
}
