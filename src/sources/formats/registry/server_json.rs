//! The shape of a `server.json`. The aliases are the names that it had before September 2025.

use std::collections::BTreeMap;

use anyhow::Context as _;
use serde::Deserialize;
use serde_json::Value;

use crate::model::install::RegistryWay;

/// Names that say nothing without their namespace.
const GENERIC_NAMES: [&str; 3] = ["mcp", "server", "mcp-server"];

#[derive(Deserialize)]
pub struct RegistryServer {
    /// Such as `io.github.someone/weather`.
    pub name: String,

    pub description: Option<String>,
    pub version: Option<String>,
    packages: Option<Vec<RegistryPackage>>,
    remotes: Option<Vec<RegistryRemote>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RegistryPackage {
    #[serde(alias = "registry_type", alias = "registry_name")]
    pub registry_type: String,

    #[serde(alias = "name")]
    pub identifier: String,

    pub version: Option<String>,
    pub transport: Option<PackageTransport>,

    #[serde(alias = "registry_base_url")]
    pub registry_base_url: Option<String>,

    #[serde(alias = "file_sha256")]
    pub file_sha256: Option<String>,

    #[serde(default, alias = "runtime_arguments")]
    pub runtime_arguments: Vec<RegistryInput>,

    #[serde(default, alias = "package_arguments")]
    pub package_arguments: Vec<RegistryInput>,

    #[serde(default, alias = "environment_variables")]
    pub environment_variables: Vec<RegistryInput>,
}

#[derive(Deserialize)]
pub struct PackageTransport {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
pub struct RegistryRemote {
    #[serde(rename = "type", alias = "transport_type")]
    pub kind: String,

    pub url: String,

    #[serde(default)]
    pub headers: Vec<RegistryInput>,

    #[serde(default)]
    pub variables: BTreeMap<String, RegistryInput>,
}

/// An argument, a variable or a header.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RegistryInput {
    /// `named` or `positional`, for an argument.
    #[serde(rename = "type")]
    pub kind: String,

    pub name: Option<String>,
    pub description: String,
    pub format: String,

    /// Fixed, but for each `{name}` of its `variables`.
    pub value: Value,

    pub default: Value,
    pub choices: Vec<Value>,
    pub variables: BTreeMap<String, RegistryInput>,

    #[serde(alias = "value_hint")]
    pub value_hint: Option<String>,

    #[serde(alias = "is_required")]
    pub is_required: bool,

    #[serde(alias = "is_secret")]
    pub is_secret: bool,
}

/// One of the ways in which a server can be had.
#[derive(Clone, Copy)]
pub enum ServerWay<'a> {
    Package(RegistryWay, &'a RegistryPackage),
    Remote(&'a RegistryRemote),
}

impl ServerWay<'_> {
    pub fn kind(self) -> RegistryWay {
        match self {
            Self::Package(kind, _) => kind,
            Self::Remote(_) => RegistryWay::Remote,
        }
    }
}

impl RegistryServer {
    pub fn from_value(value: Value) -> anyhow::Result<Self> {
        serde_json::from_value(value).context("it is not a valid server.json")
    }

    /// What to call it here: `weather`, or `acme` for `com.acme/mcp`.
    pub fn short_name(&self) -> String {
        let (namespace, name) = self.name.rsplit_once('/').unwrap_or(("", &self.name));
        let owner = namespace.rsplit('.').find(|it| !GENERIC_NAMES.contains(it));

        match owner {
            Some(owner) if !owner.is_empty() && GENERIC_NAMES.contains(&name) => owner.to_owned(),
            _ => name.to_owned(),
        }
    }

    /// Those that plugdeck can use, in the order of [`RegistryWay`].
    pub fn ways(&self) -> Vec<ServerWay<'_>> {
        let mut ways = Vec::new();
        for package in self.packages.iter().flatten() {
            let is_stdio = package
                .transport
                .as_ref()
                .is_none_or(|it| it.kind == "stdio");
            if is_stdio && let Some(kind) = RegistryWay::of_package(&package.registry_type) {
                ways.push(ServerWay::Package(kind, package));
            }
        }

        let mut remotes = Vec::from_iter(self.remotes.iter().flatten());
        remotes.sort_by_key(|remote| remote.kind == "sse");
        ways.extend(remotes.into_iter().map(ServerWay::Remote));

        ways.sort_by_key(|way| way.kind());
        ways
    }

    pub fn best_way(&self) -> Result<ServerWay<'_>, String> {
        let why_none = || match self.packages.as_deref() {
            None | Some([]) => "it names no package, and no remote address",
            Some(_) => "none of its packages is one of npm, pypi, oci, nuget or mcpb on stdio",
        };
        let best = self.ways().first().copied();
        best.ok_or_else(|| why_none().to_owned())
    }
}

/// Leaves out of a `server.json` all the ways but those of one kind.
pub fn keep_only(server: &mut Value, way: RegistryWay) {
    if let Some(packages) = server["packages"].as_array_mut() {
        packages.retain(|package| {
            let kind = package["registryType"].as_str().unwrap_or_default();
            RegistryWay::of_package(kind) == Some(way)
        });
    }
    if way != RegistryWay::Remote {
        server["remotes"] = Value::Array(Vec::new());
    }
}
