//! Serves the enabled plugins' skills by MCP's skills extension, and the servers' own after them.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::ErrorData;
use serde_json::{Value, json};

use super::routes::PLUGIN_SKILLS;
use super::{Gateway, GatewayMode};
use crate::model::delivery::{AgentReach, PartKind};
use crate::model::offer::ListKind;
use crate::model::outline::PluginRow;
use crate::model::plugin::{PluginState, SKILL_FILE};
use crate::ops::skills::{self, ServedSkill, SkillManifest};

const PAGE_LENGTH: usize = 100;

/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// What `skill://plugdeck/<plugin>/<skill>/<path>` names.
struct SkillAddress {
    plugin: String,
    skill: String,
    path: String,
}

impl SkillAddress {
    fn parse(uri: &str) -> Option<Self> {
        let mut parts = uri.strip_prefix(PLUGIN_SKILLS)?.splitn(3, '/');
        let mut next = || {
            Some(
                percent_decode_str(parts.next()?)
                    .decode_utf8()
                    .ok()?
                    .into_owned(),
            )
        };

        Some(Self {
            plugin: next()?,
            skill: next()?,
            path: next()?,
        })
    }
}

impl Gateway {
    pub(super) fn is_of_plugin_skill(&self, params: &Value) -> bool {
        let uri = params["uri"].as_str().unwrap_or_default();
        self.mode.only_server().is_none() && uri.starts_with(PLUGIN_SKILLS)
    }

    /// The result of `skills/list`. The last page has the servers' skills too.
    pub(super) async fn list_skills(&self, params: &Value) -> Result<Value, ErrorData> {
        let start = match &params["cursor"] {
            Value::Null => Some(0),
            cursor => cursor.as_str().and_then(|it| it.parse().ok()),
        };
        let start: usize =
            start.ok_or_else(|| ErrorData::invalid_params("unknown cursor", None))?;

        let served = self.plugin_skills(|_| true).await;
        let end = start.saturating_add(PAGE_LENGTH);

        let mut entries = Vec::new();
        for skill in served.iter().take(end).skip(start) {
            match skills::manifest(skill.clone()).await {
                Ok(manifest) => entries.push(entry(skill, manifest)),
                Err(error) => {
                    tracing::warn!(skill.plugin, skill.name, %error, "a skill is not served")
                }
            }
        }
        if end < served.len() {
            return Ok(json!({ "skills": entries, "nextCursor": end.to_string() }));
        }

        let mut result = self.list(ListKind::Skill).await?;
        if let Some(of_servers) = result["skills"].as_array_mut() {
            of_servers.splice(..0, entries);
        }
        Ok(result)
    }

    /// The result of `skills/get`.
    pub(super) async fn get_skill(&self, params: &Value) -> Result<Value, ErrorData> {
        let unknown = |why: String| ErrorData::invalid_params(why, None);

        let found = self.find_skill(params).await;
        let Some((skill, _)) = found.filter(|(_, path)| path == SKILL_FILE) else {
            return Err(unknown("no skill is at this URI".to_owned()));
        };

        let manifest = skills::manifest(skill.clone()).await;
        let manifest = manifest.map_err(|error| unknown(error.to_string()))?;
        Ok(json!({ "skill": entry(&skill, manifest) }))
    }

    /// The result of `resources/read`: the very bytes that the digest is of.
    pub(super) async fn read_skill_file(&self, params: &Value) -> Result<Value, ErrorData> {
        let uri = &params["uri"];
        let unknown = |why: String| ErrorData::resource_not_found(why, Some(json!({ "uri": uri })));

        let Some((skill, path)) = self.find_skill(params).await else {
            return Err(unknown("no skill has this file".to_owned()));
        };
        let is_markdown = path.ends_with(".md");
        let bytes = skills::read_file(skill, path).await;
        let bytes = bytes.map_err(|error| unknown(error.to_string()))?;

        let content = match String::from_utf8(bytes) {
            Ok(text) if is_markdown => {
                json!({ "uri": uri, "mimeType": "text/markdown", "text": text })
            }
            Ok(text) => json!({ "uri": uri, "mimeType": "text/plain", "text": text }),
            Err(error) => json!({ "uri": uri, "blob": BASE64_STANDARD.encode(error.as_bytes()) }),
        };
        Ok(json!({ "contents": [content] }))
    }

    /// The skill that the request's URI lies in, and the path there.
    async fn find_skill(&self, params: &Value) -> Option<(ServedSkill, String)> {
        let address = SkillAddress::parse(params["uri"].as_str()?)?;
        let served = self
            .plugin_skills(|plugin| plugin.info.name == address.plugin)
            .await;

        let skill = served.into_iter().find(|it| it.name == address.skill)?;
        Some((skill, address.path))
    }

    async fn plugin_skills(&self, is_wanted: impl Fn(&PluginRow) -> bool) -> Vec<ServedSkill> {
        if self.mode.only_server().is_some() {
            return Vec::new();
        }

        // The agent's roots may yet name a project that has other skills.
        self.await_project().await;
        let snapshot = self.engine.snapshot();

        let mut plugins = Vec::new();
        for plugin in snapshot.outline.plugins.iter().filter(|it| is_wanted(it)) {
            let is_delivered = plugin.reach.iter().any(|it| self.has_folders_of(it));
            if plugin.info.state == PluginState::Enabled && !is_delivered {
                plugins.push(plugin.clone());
            }
        }
        skills::served(snapshot.outline.clone(), plugins).await
    }

    fn has_folders_of(&self, reach: &AgentReach) -> bool {
        let GatewayMode::Agent(agent) = self.mode else {
            return false;
        };

        let project = &self.engine.snapshot().live.project;
        let is_here = |name: &String| project.folder().is_some_and(|it| it.ends_with(name));
        let count = reach.delivered.get(&PartKind::Skill);

        reach.agent == agent && reach.project.as_ref().is_none_or(is_here) && count > Some(&0)
    }
}

fn entry(skill: &ServedSkill, manifest: SkillManifest) -> Value {
    let uri = |path: &str| {
        let segments = [skill.plugin.as_str(), &skill.name]
            .into_iter()
            .chain(path.split('/'));
        let escaped = segments.map(|it| utf8_percent_encode(it, ESCAPED).to_string());
        format!("{PLUGIN_SKILLS}{}", Vec::from_iter(escaped).join("/"))
    };

    let mut resources = Vec::new();
    for file in manifest.files {
        let digest = format!("sha256:{}", file.digest);
        resources.push(json!({ "uri": uri(&file.path), "digest": digest, "size": file.size }));
    }
    json!({ "uri": uri(SKILL_FILE), "frontmatter": manifest.front_matter, "resources": resources })
}
