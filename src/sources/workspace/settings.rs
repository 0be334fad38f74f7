//! `plugdeck.json`: plugdeck's own settings, which adjust a server without replacing it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::lock;
use crate::base::diagnostic::Severity;
use crate::base::document::{Member, Node, Report, edit};
use crate::model::server::{
    MAX_TOOL_CAP, OAuthClient, Risk, ServerId, Start, TIMEOUT_SECONDS, Tuning, TuningChange,
};
use crate::model::workspace::{SETTINGS_FILE, Workspace};

const SERVER_FIELDS: [&str; 11] = [
    "start",
    "risk",
    "maxTools",
    "blockedTools",
    "connectTimeoutSeconds",
    "callTimeoutSeconds",
    "livenessSeconds",
    "passEnv",
    "oauthClientId",
    "oauthClientMetadataUrl",
    "oauthCallbackPort",
];

#[derive(Clone, Default)]
pub struct Settings {
    pub connect_on_start: Option<bool>,
    pub servers: BTreeMap<ServerId, ServerOverrides>,
    is_unreadable: bool,
}

#[derive(Clone, Default)]
pub struct ServerOverrides {
    pub line: usize,
    start: Option<Start>,
    risk: Option<Risk>,
    max_tools: Option<usize>,
    blocked_tools: Vec<String>,
    blocks_are_unknown: bool,
    connect_timeout: Option<Duration>,
    call_timeout: Option<Duration>,
    liveness: Option<Duration>,
    pass_env: Vec<String>,
    pub oauth: OAuthClient,
}

impl Settings {
    pub(super) fn holding_back() -> Self {
        Self {
            connect_on_start: Some(false),
            is_unreadable: true,
            ..Self::default()
        }
    }

    pub fn tuning(&self, id: &ServerId, base: Tuning) -> Tuning {
        match self.servers.get(id) {
            Some(adjustment) => adjustment.apply(base),
            None => Tuning {
                blocks_are_unknown: self.is_unreadable,
                ..base
            },
        }
    }

    /// A wrong value costs only its server, and never loosens it.
    /// `None` when the file's shape is too wrong to tell what it means.
    pub(super) fn read(report: &mut Report<'_>) -> Option<Self> {
        let root = report.root()?;
        report.unknown_fields(
            root,
            &["$schema", "connectOnStart", "servers"],
            Severity::Warning,
            "remove it",
        );
        let connect_on_start = root
            .member("connectOnStart")
            .map(|flag| report.boolean(flag).unwrap_or(false));
        let declared = root.member("servers").map_or(Some(&[][..]), |servers| {
            report.object(servers).map(Node::members)
        })?;
        let servers = declared.iter().map(|member| {
            (
                ServerId::new(&member.key),
                ServerOverrides::read(report, member),
            )
        });
        Some(Self {
            connect_on_start,
            servers: servers.collect(),
            is_unreadable: false,
        })
    }
}

impl ServerOverrides {
    fn read(report: &mut Report<'_>, server: &Member) -> Self {
        let line = report.document.source.line_of(server.at);
        let mut adjustment = Self {
            line,
            blocks_are_unknown: !server.value.is_object(),
            ..Self::default()
        };
        for field in report.object(server).map_or(&[][..], Node::members) {
            let mut seconds = || {
                report
                    .number(field, TIMEOUT_SECONDS)
                    .map(Duration::from_secs_f64)
            };
            match field.key.as_str() {
                "connectTimeoutSeconds" => adjustment.connect_timeout = seconds(),
                "callTimeoutSeconds" => adjustment.call_timeout = seconds(),
                "livenessSeconds" => adjustment.liveness = seconds(),
                "start" => {
                    adjustment.start = report
                        .choice(field, &Start::ALL, Start::word)
                        .or(Some(Start::Manual))
                }
                "risk" => {
                    adjustment.risk = report
                        .choice(field, &Risk::ALL, Risk::word)
                        .or(Some(Risk::High))
                }
                "maxTools" => adjustment.max_tools = report.whole_number(field, MAX_TOOL_CAP),
                "blockedTools" => {
                    let earlier = report.errors();
                    adjustment.blocked_tools = report.owned_strings(field);
                    adjustment.blocks_are_unknown = report.errors() > earlier;
                }
                "passEnv" => adjustment.pass_env = report.owned_strings(field),
                "oauthClientId" => {
                    adjustment.oauth.client_id = report.string(field).map(str::to_owned)
                }
                "oauthClientMetadataUrl" => {
                    adjustment.oauth.metadata_url = report.string(field).map(str::to_owned)
                }
                "oauthCallbackPort" => {
                    adjustment.oauth.callback_port = report
                        .whole_number(field, u16::MAX.into())
                        .map(|port| port as u16);
                }
                _ => report.unknown_field(field, &SERVER_FIELDS, Severity::Warning, "remove it"),
            }
        }
        adjustment
    }

    fn apply(&self, base: Tuning) -> Tuning {
        Tuning {
            start: self.start.unwrap_or(base.start),
            risk: self.risk.unwrap_or(base.risk),
            max_tools: self.max_tools.unwrap_or(base.max_tools),
            blocked_tools: self.blocked_tools.clone(),
            blocks_are_unknown: self.blocks_are_unknown,
            connect_timeout: self.connect_timeout.unwrap_or(base.connect_timeout),
            call_timeout: self.call_timeout.unwrap_or(base.call_timeout),
            liveness: self.liveness.unwrap_or(base.liveness),
            pass_env: self.pass_env.clone(),
            ..base
        }
    }
}

/// The list may also have the tool under `alias`, the name that agents see.
pub fn set_tool_blocked(
    workspace: &Workspace,
    id: &ServerId,
    tool: &str,
    alias: &str,
    blocked: bool,
) -> anyhow::Result<()> {
    let _lock = lock(workspace, "settings")?;
    edit::update(&workspace.root.join(SETTINGS_FILE), |file| {
        let listed = file
            .get(&["servers", id.as_str(), "blockedTools"])
            .map_or(&[][..], Node::items);
        let others = listed
            .iter()
            .filter_map(Node::as_str)
            .filter(|listed| ![tool, alias].contains(listed));
        let tools: Vec<&str> = others.chain(blocked.then_some(tool)).collect();
        file.set(&["servers", id.as_str()], "blockedTools", tools.into())
    })
}

/// Writes the changed fields of `servers.<id>`.
pub fn tune(workspace: &Workspace, id: &ServerId, change: &TuningChange) -> anyhow::Result<()> {
    let _lock = lock(workspace, "settings")?;
    edit::update(&workspace.root.join(SETTINGS_FILE), |file| {
        let set = |key, value: Option<Value>| match value {
            Some(value) => file.set(&["servers", id.as_str()], key, value),
            None => Ok(()),
        };

        set("start", change.start.map(|start| start.word().into()))?;
        set("risk", change.risk.map(|risk| risk.word().into()))?;
        set("maxTools", change.max_tools.map(Value::from))?;
        set("connectTimeoutSeconds", change.connect_timeout.map(seconds))?;
        set("callTimeoutSeconds", change.call_timeout.map(seconds))?;
        set("passEnv", change.pass_env.clone().map(Value::from))
    })
}

/// A whole number is written without a fraction, as a person would.
fn seconds(length: Duration) -> Value {
    if length.subsec_nanos() == 0 {
        length.as_secs().into()
    } else {
        length.as_secs_f64().into()
    }
}
