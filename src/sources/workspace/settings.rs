//! `plugdeck.json`: plugdeck's own settings, which adjust a server without replacing it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::skill_switches::{self, DisabledSkills};
use super::{edit_file, mcp_file, project_only};
use crate::base::diagnostic::Severity;
use crate::base::document::{Member, Report};
use crate::base::process::DetachedChildren;
use crate::model::review::OnToolChange;
use crate::model::scope::Switchable;
use crate::model::server::{
    IDLE_SECONDS, MAX_TOOL_CAP, OAuthClient, Risk, ServerId, Share, Start, TIMEOUT_SECONDS, Tuning,
    TuningChange,
};
use crate::model::workspace::{SETTINGS_FILE, Workspace};

const ROOT_FIELDS: [&str; 9] = [
    "$schema",
    "connectOnStart",
    "recordUsage",
    "onToolChange",
    "start",
    "idleSeconds",
    "servers",
    skill_switches::KEY,
    project_only::KEY,
];

const ALLOWED_HELPER: &str = "allowedHeadersHelper";

const SERVER_FIELDS: [&str; 23] = [
    "restartOnChange",
    "offerSampling",
    mcp_file::ENABLED,
    ALLOWED_HELPER,
    "oauthAssumePkce",
    "start",
    "idleSeconds",
    "share",
    "risk",
    "maxTools",
    "blockedTools",
    "enabledTools",
    "keptTools",
    "onToolChange",
    "connectTimeoutSeconds",
    "callTimeoutSeconds",
    "livenessSeconds",
    "keepChildren",
    "passEnv",
    "caFile",
    "oauthClientId",
    "oauthClientMetadataUrl",
    "oauthCallbackPort",
];

#[derive(Clone, Default)]
pub struct Settings {
    pub connect_on_start: Option<bool>,

    pub record_usage: Option<bool>,

    /// These three are for every server that has no such setting of its own.
    on_tool_change: Option<OnToolChange>,
    start: Option<Start>,
    idle_limit: Option<Duration>,

    pub servers: BTreeMap<ServerId, ServerOverrides>,
    pub disabled_skills: DisabledSkills,
    pub project_only: BTreeSet<Switchable>,
    pub(super) is_unreadable: bool,
}

#[derive(Clone, Default)]
pub struct ServerOverrides {
    /// Where the server's entry is in the file.
    pub line: usize,

    /// The switch of a server in the workspace's `mcp.json`.
    pub is_disabled: bool,

    /// The digest of the `headersHelper` that may run.
    pub allowed_helper: Option<String>,

    start: Option<Start>,
    idle_limit: Option<Duration>,
    share: Option<Share>,
    risk: Option<Risk>,
    max_tools: Option<usize>,
    blocked_tools: Vec<String>,
    enabled_tools: Vec<String>,
    kept_tools: Vec<String>,
    on_tool_change: Option<OnToolChange>,

    /// The blocked tools or the cap could not be read, so any tool may be meant to stay out.
    blocks_are_unknown: bool,

    connect_timeout: Option<Duration>,
    call_timeout: Option<Duration>,
    liveness: Option<Duration>,
    detached_children: Option<DetachedChildren>,
    offers_sampling: bool,
    pub restarts_on_change: bool,
    pub pass_env: Vec<String>,
    pub ca_file: Option<String>,
    pub oauth: OAuthClient,
}

impl Settings {
    /// Stands in for a file of which there is no good version to go by. It holds everything back,
    /// because offering what the user may have blocked is the worse guess.
    pub(super) fn unreadable() -> Self {
        Self {
            connect_on_start: Some(false),
            record_usage: Some(false),
            disabled_skills: DisabledSkills::Unknown,
            is_unreadable: true,
            ..Self::default()
        }
    }

    /// `base` with the overrides for the server `id` applied.
    pub fn tuning(&self, id: &ServerId, base: Tuning) -> Tuning {
        let base = Tuning {
            start: self.start.or(base.start),
            idle_limit: self.idle_limit.unwrap_or(base.idle_limit),
            on_tool_change: self.on_tool_change.unwrap_or(base.on_tool_change),
            ..base
        };

        match self.servers.get(id) {
            Some(overrides) => overrides.apply(base),
            None => Tuning {
                blocks_are_unknown: self.is_unreadable,
                ..base
            },
        }
    }

    /// `None` when the file's shape is too wrong to tell what it means.
    pub(super) fn read(report: &mut Report<'_>) -> Option<Self> {
        let root = report.root()?;
        report.unknown_fields(root, &ROOT_FIELDS, Severity::Warning, "remove it");

        let mut settings = Self::default();
        if let Some(flag) = root.member("connectOnStart") {
            settings.connect_on_start = Some(report.boolean(flag).unwrap_or(false));
        }

        if let Some(flag) = root.member("recordUsage") {
            settings.record_usage = Some(report.boolean(flag).unwrap_or(false));
        }

        if let Some(field) = root.member("onToolChange") {
            settings.on_tool_change = Some(read_on_tool_change(report, field));
        }
        if let Some(field) = root.member("start") {
            settings.start = Some(read_start(report, field));
        }
        if let Some(field) = root.member("idleSeconds") {
            settings.idle_limit = Some(read_idle_limit(report, field));
        }

        if let Some(list) = root.member(skill_switches::KEY) {
            settings.disabled_skills = DisabledSkills::read(report, list);
        }

        if let Some(lists) = root.member(project_only::KEY) {
            settings.project_only = project_only::read(report, lists)?;
        }

        if let Some(servers) = root.member("servers") {
            for server in report.object(servers)?.members() {
                let id = ServerId::new(&server.key);
                let overrides = ServerOverrides::read(report, server);
                settings.servers.insert(id, overrides);
            }
        }
        Some(settings)
    }
}

impl ServerOverrides {
    /// An invalid value affects only this server, and never makes it less restricted.
    fn read(report: &mut Report<'_>, server: &Member) -> Self {
        let mut overrides = Self {
            line: report.document.source.line_of(server.offset),
            ..Self::default()
        };

        let Some(fields) = report.object(server) else {
            overrides.blocks_are_unknown = true;
            return overrides;
        };
        for field in fields.members() {
            overrides.read_field(report, field);
        }
        overrides
    }

    fn read_field(&mut self, report: &mut Report<'_>, field: &Member) {
        match field.key.as_str() {
            mcp_file::ENABLED => self.is_disabled = report.boolean(field) != Some(true),
            ALLOWED_HELPER => self.allowed_helper = report.string(field).map(str::to_owned),
            "oauthAssumePkce" => self.oauth.assumes_pkce = report.boolean(field) == Some(true),
            "connectTimeoutSeconds" => self.connect_timeout = read_seconds(report, field),
            "callTimeoutSeconds" => self.call_timeout = read_seconds(report, field),
            "livenessSeconds" => self.liveness = read_seconds(report, field),
            "keepChildren" => {
                // Ending them is the guess that cannot be undone.
                let keeps = report.boolean(field).unwrap_or(true);
                self.detached_children = keeps.then_some(DetachedChildren::Keep);
            }
            "start" => self.start = Some(read_start(report, field)),
            "idleSeconds" => self.idle_limit = Some(read_idle_limit(report, field)),
            "share" => {
                let share = report.choice(field, &Share::ALL, Share::word);
                self.share = Some(share.unwrap_or(Share::Project));
            }
            "risk" => {
                let risk = report.choice(field, &Risk::ALL, Risk::word);
                self.risk = Some(risk.unwrap_or(Risk::High));
            }
            "maxTools" => {
                self.max_tools = report.whole_number(field, MAX_TOOL_CAP);
                self.blocks_are_unknown |= self.max_tools.is_none();
            }
            "blockedTools" => {
                let errors_before = report.errors();
                self.blocked_tools = report.owned_strings(field);
                self.blocks_are_unknown |= report.errors() > errors_before;
            }
            "enabledTools" => self.enabled_tools = report.owned_strings(field),
            "keptTools" => self.kept_tools = report.owned_strings(field),
            "onToolChange" => self.on_tool_change = Some(read_on_tool_change(report, field)),
            "offerSampling" => self.offers_sampling = report.boolean(field) == Some(true),
            "restartOnChange" => self.restarts_on_change = report.boolean(field) == Some(true),
            "passEnv" => self.pass_env = report.owned_strings(field),
            "caFile" => self.ca_file = report.string(field).map(str::to_owned),
            "oauthClientId" => self.oauth.client_id = report.string(field).map(str::to_owned),
            "oauthClientMetadataUrl" => {
                self.oauth.metadata_url = report.string(field).map(str::to_owned);
            }
            "oauthCallbackPort" => {
                let port = report.whole_number(field, u16::MAX.into());
                self.oauth.callback_port = port.map(|port| port as u16);
            }
            _ => report.unknown_field(field, &SERVER_FIELDS, Severity::Warning, "remove it"),
        }
    }

    fn apply(&self, base: Tuning) -> Tuning {
        Tuning {
            start: self.start.or(base.start),
            idle_limit: self.idle_limit.unwrap_or(base.idle_limit),
            share: self.share,
            risk: self.risk.unwrap_or(base.risk),
            max_tools: self.max_tools.unwrap_or(base.max_tools),
            blocked_tools: self.blocked_tools.clone(),
            enabled_tools: self.enabled_tools.clone(),
            kept_tools: self.kept_tools.clone(),
            on_tool_change: self.on_tool_change.unwrap_or(base.on_tool_change),
            blocks_are_unknown: self.blocks_are_unknown,
            connect_timeout: self.connect_timeout.unwrap_or(base.connect_timeout),
            call_timeout: self.call_timeout.unwrap_or(base.call_timeout),
            liveness: self.liveness.unwrap_or(base.liveness),
            detached_children: self.detached_children.unwrap_or(base.detached_children),
            offers_sampling: self.offers_sampling,
            restarts_on_change: self.restarts_on_change,
            pass_env: self.pass_env.clone(),
            ..base
        }
    }
}

fn read_start(report: &mut Report<'_>, field: &Member) -> Start {
    let start = report.choice(field, &Start::ALL, Start::word);
    start.unwrap_or(Start::Manual)
}

fn read_on_tool_change(report: &mut Report<'_>, field: &Member) -> OnToolChange {
    let choice = report.choice(field, &OnToolChange::ALL, OnToolChange::word);
    choice.unwrap_or(OnToolChange::Hold)
}

/// Stopping a server that holds state is the guess that cannot be undone.
fn read_idle_limit(report: &mut Report<'_>, field: &Member) -> Duration {
    let seconds = report.number(field, IDLE_SECONDS);
    Duration::from_secs_f64(seconds.unwrap_or(0.0))
}

fn read_seconds(report: &mut Report<'_>, field: &Member) -> Option<Duration> {
    let seconds = report.number(field, TIMEOUT_SECONDS)?;
    Some(Duration::from_secs_f64(seconds))
}

/// Writes the changed fields of `servers.<id>`.
pub fn tune(workspace: &Workspace, id: &ServerId, change: &TuningChange) -> anyhow::Result<()> {
    edit_file(workspace, SETTINGS_FILE, |file| {
        let set = |key, value: Value| file.set(&["servers", id.as_str()], key, value);

        if let Some(start) = change.start {
            set("start", start.word().into())?;
        }
        if let Some(limit) = change.idle_limit {
            set("idleSeconds", seconds_value(limit))?;
        }
        if let Some(risk) = change.risk {
            set("risk", risk.word().into())?;
        }
        if let Some(max_tools) = change.max_tools {
            set("maxTools", max_tools.into())?;
        }
        if let Some(timeout) = change.connect_timeout {
            set("connectTimeoutSeconds", seconds_value(timeout))?;
        }
        if let Some(timeout) = change.call_timeout {
            set("callTimeoutSeconds", seconds_value(timeout))?;
        }
        if let Some(names) = &change.pass_env {
            set("passEnv", names.clone().into())?;
        }
        if let Some(restarts) = change.restarts_on_change {
            set("restartOnChange", restarts.into())?;
        }
        Ok(())
    })
}

pub fn allow_helper(workspace: &Workspace, id: &ServerId, digest: &str) -> anyhow::Result<()> {
    edit_file(workspace, SETTINGS_FILE, |file| {
        file.set(&["servers", id.as_str()], ALLOWED_HELPER, digest.into())
    })
}

/// Returns whether a helper had been allowed.
pub fn withdraw_helper(workspace: &Workspace, id: &ServerId) -> anyhow::Result<bool> {
    let overrides = super::settings(workspace).servers.remove(id);
    if overrides.is_none_or(|it| it.allowed_helper.is_none()) {
        return Ok(false);
    }

    let entry = ["servers", id.as_str()];
    edit_file(workspace, SETTINGS_FILE, |file| {
        file.remove(&entry, ALLOWED_HELPER)?;
        file.prune(&entry)
    })?;
    Ok(true)
}

/// A whole number is written without a fraction, as a person would write it.
fn seconds_value(duration: Duration) -> Value {
    if duration.subsec_nanos() == 0 {
        duration.as_secs().into()
    } else {
        duration.as_secs_f64().into()
    }
}
