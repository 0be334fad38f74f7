//! How an agent starts its servers, so that a copy is started the same way.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::AgentScan;
use super::declaration::Declaration;
use super::placeholders::Placeholders;
use crate::model::server::{
    DeclaredSignIn, Inheritance, LocalSpec, OAuthClient, RemoteSpec, ServerSpec, Template,
    Transport, WorkingFolder, address,
};
use crate::sources::formats::entry::ServerEntry;

#[derive(Clone)]
pub struct LaunchRules {
    pub placeholders: Placeholders,
    pub inheritance: Inheritance,

    /// Where a server starts unless its entry says otherwise.
    pub working_folder: PathBuf,

    /// Where a relative `cwd` starts.
    pub cwd_base: PathBuf,

    /// The variables that the agent sets itself.
    pub folder_variables: Vec<(&'static str, PathBuf)>,

    /// A plugin's data folder, which the agent creates before the launch.
    pub data_dir: Option<PathBuf>,
}

impl LaunchRules {
    /// In the project, with those of plugdeck's variables that the agent passes on.
    pub fn new(
        scan: &AgentScan<'_>,
        placeholders: Placeholders,
        passes_on: impl Fn(&OsStr) -> bool,
    ) -> Self {
        let names = scan.host.variables.keys().filter(|name| passes_on(name));
        Self {
            placeholders,
            inheritance: Inheritance::Named(Arc::new(names.cloned().collect())),
            working_folder: scan.working_folder().to_owned(),
            cwd_base: scan.working_folder().to_owned(),
            folder_variables: Vec::new(),
            data_dir: None,
        }
    }

    /// With a folder that is both a variable and, as `${name}`, a placeholder.
    pub fn with_folder(mut self, name: &'static str, folder: &Path) -> Self {
        let placeholder = format!("${{{name}}}");
        self.placeholders = self.placeholders.with_folder(&placeholder, folder);
        self.folder_variables.push((name, folder.to_owned()));
        self
    }

    pub fn entry(&self, declaration: Declaration) -> ServerEntry {
        let implied = match (&declaration.command, &declaration.url) {
            (Some(_), _) => Some(Transport::Stdio),
            (None, Some(_)) => Some(Transport::StreamableHttp),
            (None, None) => None,
        };
        let transport = declaration.transport.or(implied);

        let spec = match (&declaration.error, transport) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(Transport::Stdio)) => self.local(&declaration).map(ServerSpec::Local),
            (None, Some(remote)) => self.remote(&declaration, remote).map(ServerSpec::Remote),
            (None, None) => Err("The entry has neither a command nor a URL.".to_owned()),
        };

        ServerEntry {
            key: declaration.name,
            file: declaration.file,
            line: declaration.line,
            transport,
            spec,
            disabled: false,
            tuning: declaration.tuning,
        }
    }

    fn local(&self, declaration: &Declaration) -> Result<LocalSpec, String> {
        let expand = |text: &String| self.placeholders.expand(text);

        let command = declaration.command.as_ref();
        let command = command.filter(|command| !command.is_empty());
        let command = command.ok_or("The entry names no command.")?;

        let cwd = match &declaration.cwd {
            Some(path) => WorkingFolder::Filled {
                base: self.cwd_base.clone(),
                path: expand(path),
            },
            None => WorkingFolder::Fixed(self.working_folder.clone()),
        };

        Ok(LocalSpec {
            command: expand(command),
            args: declaration.args.iter().map(expand).collect(),
            env: self.expand_values(&declaration.env),
            declared_names: declaration
                .env
                .iter()
                .map(|(name, _)| name.clone())
                .collect(),
            inheritance: self.inheritance.clone(),
            cwd,
            reserved_env: self.folder_variables.clone(),
            data_dir: self.data_dir.clone(),
            ..LocalSpec::default()
        })
    }

    fn remote(
        &self,
        declaration: &Declaration,
        transport: Transport,
    ) -> Result<RemoteSpec, String> {
        let url = declaration.url.as_ref().ok_or("The entry names no URL.")?;
        let url = self.placeholders.expand(url);

        // One that has a variable in it is checked at the launch.
        if let Some(literal) = url.as_literal()
            && let Err(error) = address::parse_url(literal, true)
        {
            return Err(format!(
                "Its URL cannot be used: {error}; {}.",
                error.help()
            ));
        }

        let mut headers = self.expand_values(&declaration.headers);
        headers.extend(declaration.variable_headers.iter().cloned());
        let variable_headers = declaration.variable_headers.iter();

        Ok(RemoteSpec {
            headers_helper: None,
            transport,
            url,
            headers,
            optional_headers: variable_headers.map(|(name, _)| name.clone()).collect(),
            allows_plain_http: true,
            sign_in: DeclaredSignIn::default(),
            oauth: OAuthClient::default(),
        })
    }

    pub fn expand_values(&self, pairs: &[(String, String)]) -> Vec<(String, Template)> {
        let expand =
            |(name, value): &(String, String)| (name.clone(), self.placeholders.expand(value));
        pairs.iter().map(expand).collect()
    }
}
