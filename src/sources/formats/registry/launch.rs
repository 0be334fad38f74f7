//! Turns a package or a remote of a `server.json` into an entry such as the hosts have.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Map, Value, json};
use url::Url;

use super::server_json::{RegistryInput, RegistryPackage, RegistryRemote, ServerWay};
use crate::model::catalog::schema::plain;
use crate::model::install::RegistryWay;
use crate::model::setting::{DeclaredSetting, SettingKind};
use crate::sources::formats::entry::DeclaredVariables;

/// What `docker run` gets from plugdeck, and so need not get from the package.
const DOCKER_WORDS: [&str; 3] = ["run", "-i", "--rm"];

#[derive(Default)]
pub struct RegistryLaunch {
    pub fields: Value,
    pub variables: DeclaredVariables,
    pub optional_args: Vec<Range<usize>>,
    pub package: Option<PackageArgument>,
    arguments: Vec<String>,
}

pub struct PackageArgument {
    pub position: usize,

    /// Without its version.
    pub name: String,
}

impl RegistryLaunch {
    pub fn of(way: ServerWay<'_>) -> Result<Self, String> {
        let mut launch = Self::default();
        launch.fields = match way {
            ServerWay::Package(kind, package) => launch.local_fields(kind, package)?,
            ServerWay::Remote(remote) => launch.remote_fields(remote),
        };
        Ok(launch)
    }

    fn remote_fields(&mut self, remote: &RegistryRemote) -> Value {
        let mut headers = Map::new();
        for header in &remote.headers {
            if let Some(name) = &header.name {
                headers.insert(name.clone(), self.value_of(name, header).into());
            }
        }

        let url = self.fill(&remote.url, &remote.variables, true);
        json!({ "type": remote.kind, "url": url, "headers": headers })
    }

    fn local_fields(
        &mut self,
        kind: RegistryWay,
        package: &RegistryPackage,
    ) -> Result<Value, String> {
        if package.identifier.starts_with('-') {
            return Err("its package's name starts with `-`".to_owned());
        }

        let command = match kind {
            RegistryWay::Npm => self.add_npx_arguments(package),
            RegistryWay::Pypi => self.add_uvx_arguments(package),
            RegistryWay::Oci => self.add_docker_arguments(package),
            RegistryWay::Nuget => self.add_dnx_arguments(package),
            RegistryWay::Mcpb | RegistryWay::Remote => {
                return Err(format!("no program runs a package of the kind `{kind}`"));
            }
        };
        self.add_inputs(&package.package_arguments);

        let mut env = Map::new();
        let mut optional_env = Vec::new();
        for variable in &package.environment_variables {
            let Some(name) = &variable.name else {
                continue;
            };

            // Many servers tell an empty variable from one that is not set.
            let value = self.value_of(name, variable);
            if variable.is_required || !variable.value.is_null() || !variable.default.is_null() {
                env.insert(name.clone(), value.into());
            } else {
                optional_env.push(name);
            }
        }

        // In the server's own repository, npx would look for a build of it.
        Ok(json!({
            "command": command,
            "args": self.arguments,
            "env": env,
            "env_vars": optional_env,
            "cwd": "${PLUGIN_DATA}",
        }))
    }

    fn add_npx_arguments(&mut self, package: &RegistryPackage) -> &'static str {
        self.add_runtime_arguments(package, &["-y"]);
        self.add_other_index(package, "--registry", "npmjs");
        self.add_identifier(package, "@");
        "npx"
    }

    fn add_uvx_arguments(&mut self, package: &RegistryPackage) -> &'static str {
        self.add_runtime_arguments(package, &[]);
        self.add_other_index(package, "--default-index", "pypi");

        // With `--from`, the package's own arguments name it, and then its program.
        if !self.arguments.iter().any(|it| it == "--from") {
            self.add_identifier(package, "@");
        } else if self
            .arguments
            .iter()
            .rev()
            .nth(1)
            .is_some_and(|it| it == "--from")
        {
            self.arguments.push(package.identifier.clone());
        }
        "uvx"
    }

    fn add_dnx_arguments(&mut self, package: &RegistryPackage) -> &'static str {
        self.add_runtime_arguments(package, &[]);
        self.add_other_index(package, "--source", "nuget");
        self.add_identifier(package, "@");
        self.arguments.extend(["--yes", "--"].map(str::to_owned));
        "dnx"
    }

    fn add_docker_arguments(&mut self, package: &RegistryPackage) -> &'static str {
        self.add_runtime_arguments(package, &DOCKER_WORDS);

        // By name alone, so that no value shows in the list of processes.
        for name in package.environment_variables.iter().flat_map(|it| &it.name) {
            self.arguments.extend(["-e".to_owned(), name.clone()]);
        }

        let identifier = package.identifier.as_str();
        let name_start = identifier.rfind('/').map_or(0, |slash| slash + 1);
        let tag_start = identifier[name_start..].find([':', '@']);
        let (image, tag) =
            identifier.split_at(name_start + tag_start.unwrap_or(identifier.len() - name_start));

        // Files from before October 2025 name the host apart.
        let host = other_index(package, "docker").and_then(|it| it.host_str().map(str::to_owned));
        let image = match host.filter(|host| !image.starts_with(host)) {
            Some(host) => format!("{host}/{image}"),
            None => image.to_owned(),
        };
        match tag {
            "" => self.add_package(image, version_suffix(package, ":")),
            _ => self.add_package(image, tag.to_owned()),
        }
        "docker"
    }

    /// `usual` are the words that always come first, which some packages repeat.
    fn add_runtime_arguments(&mut self, package: &RegistryPackage, usual: &[&str]) {
        self.arguments
            .extend(usual.iter().map(|it| (*it).to_owned()));

        let is_usual = |input: &&RegistryInput| {
            let word = input.name.as_deref().or(input.value.as_str());
            word.is_some_and(|word| usual.contains(&word))
        };
        self.add_inputs(package.runtime_arguments.iter().filter(|it| !is_usual(it)));
    }

    /// The same name in the public index would be somebody else's package.
    fn add_other_index(&mut self, package: &RegistryPackage, flag: &str, public_name: &str) {
        if let Some(index) = other_index(package, public_name) {
            self.arguments.extend([flag.to_owned(), index.into()]);
        }
    }

    fn add_identifier(&mut self, package: &RegistryPackage, separator: &str) {
        self.add_package(
            package.identifier.clone(),
            version_suffix(package, separator),
        );
    }

    fn add_package(&mut self, name: String, version: String) {
        let position = self.arguments.len();
        self.arguments.push(format!("{name}{version}"));
        self.package = Some(PackageArgument { position, name });
    }

    fn add_inputs<'a>(&mut self, inputs: impl IntoIterator<Item = &'a RegistryInput>) {
        for input in inputs {
            let start = self.arguments.len();
            let flag = input.name.as_ref().filter(|_| input.kind == "named");
            self.arguments.extend(flag.cloned());

            if flag.is_none() || !is_bare_flag(input) {
                let name = flag.or(input.value_hint.as_ref()).or(input.name.as_ref());
                let name = name.cloned().unwrap_or(format!("argument{start}"));
                let value = self.value_of(&name, input);
                self.arguments.push(value);
            } else if let Some(flag) = flag.filter(|_| is_switch(input)) {
                self.arguments[start] = self.add_switch(flag, input);
            }
            self.optional_args.push(start..self.arguments.len());
        }
    }

    /// A setting whose one value is the flag itself.
    fn add_switch(&mut self, flag: &str, input: &RegistryInput) -> String {
        let switch = RegistryInput {
            description: input.description.clone(),
            choices: vec![flag.into()],
            ..RegistryInput::default()
        };
        self.add_setting(flag, &switch, false)
    }

    /// Its fixed value, or else a placeholder for a new setting.
    fn value_of(&mut self, name: &str, input: &RegistryInput) -> String {
        if input.value.is_null() {
            self.add_setting(name, input, input.is_required)
        } else {
            self.fill(&plain(&input.value), &input.variables, input.is_required)
        }
    }

    /// Any other `{name}` stays as it is.
    fn fill(
        &mut self,
        text: &str,
        variables: &BTreeMap<String, RegistryInput>,
        is_required: bool,
    ) -> String {
        let mut pieces = text.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();

        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or_default();
            let Some(variable) = variables.get(name) else {
                filled += &format!("{{{piece}");
                continue;
            };

            filled += &match &variable.value {
                Value::Null => {
                    self.add_setting(name, variable, is_required || variable.is_required)
                }
                fixed => plain(fixed),
            };
            filled += rest;
        }
        filled
    }

    fn add_setting(&mut self, name: &str, input: &RegistryInput, is_required: bool) -> String {
        let is_foreign = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
        let default = Some(&input.default).filter(|it| !it.is_null());

        self.variables.add_option(DeclaredSetting {
            name: name.trim_start_matches('-').replace(is_foreign, "_"),
            description: input.description.clone(),
            kind: kind_of(input),
            is_required,
            is_secret: input.is_secret,
            default: default.map(plain),
            ..DeclaredSetting::default()
        })
    }
}

/// `None` for the public index, whose host is `public_name` under `.org`, `.com` or `.io`.
fn other_index(package: &RegistryPackage, public_name: &str) -> Option<Url> {
    let index = Url::parse(package.registry_base_url.as_ref()?).ok()?;
    let mut labels = index.host_str()?.rsplit('.');

    let is_public =
        matches!(labels.next(), Some("org" | "com" | "io")) && labels.next() == Some(public_name);
    (!is_public).then_some(index)
}

fn version_suffix(package: &RegistryPackage, separator: &str) -> String {
    match package.version.as_deref() {
        None | Some("") => String::new(),
        Some(version) => format!("{separator}{version}"),
    }
}

/// Such as `--read-only`: nothing about it speaks of a value.
fn is_bare_flag(input: &RegistryInput) -> bool {
    let is_undescribed = input.description.is_empty() && input.format.is_empty();
    let has_no_default = input.default.is_null() && input.value_hint.is_none();
    let takes_nothing =
        is_undescribed && has_no_default && !input.is_secret && input.choices.is_empty();
    input.value.is_null() && (input.format == "boolean" || takes_nothing)
}

/// Whether a bare flag is left to the user.
fn is_switch(flag: &RegistryInput) -> bool {
    !flag.is_required && flag.format == "boolean" && plain(&flag.default) != "true"
}

fn kind_of(input: &RegistryInput) -> SettingKind {
    match input.format.as_str() {
        _ if !input.choices.is_empty() => {
            SettingKind::Choice(input.choices.iter().map(plain).collect())
        }
        "boolean" => SettingKind::boolean(),
        "filepath" => SettingKind::Path,
        "number" => SettingKind::Number {
            min: None,
            max: None,
        },
        _ => SettingKind::Text,
    }
}
