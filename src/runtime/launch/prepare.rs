//! A [`Launch`] in, a [`Destination`] out: secrets fetched and registered for redaction, variables filled, the
//! command found and its boundaries checked again.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::base::host::{Host, variable_key};
use crate::base::process::environment;
use crate::base::redact::Redactor;
use crate::base::{contain, text};
use crate::model::credentials::Secrets;
use crate::model::failure::{Failure, Remedy};
use crate::model::server::{LocalSpec, RemoteSpec, ServerSpec, Template, address};
use crate::plan::Launch;
use crate::runtime::Context;
use crate::runtime::auth::Bearer;
use crate::runtime::mcp::link::{Destination, Endpoint, Program};

/// The values that the user has given to one server.
struct Given<'a> {
    passed: &'a BTreeMap<String, String>,
    secrets: &'a Secrets,
}

impl Given<'_> {
    fn fill(&self, template: &Template) -> Result<String, Failure> {
        let value = |name: &str| {
            self.secrets
                .variables
                .get(name)
                .or(self.passed.get(name))
                .map(String::as_str)
        };
        template.fill(value).map_err(|name| {
            let advice = "press `a` on it, or run `plugdeck secret set` with its id";
            Failure::new(
                Remedy::Credentials,
                format!("it needs the variable {name}"),
                advice,
            )
        })
    }
}

pub async fn prepare(
    launch: &Launch,
    context: &Context,
    redactor: &Arc<Redactor>,
) -> Result<Destination, Failure> {
    let secrets = load_secrets(launch, context).await?;
    secrets
        .variables
        .values()
        .chain(secrets.headers.values())
        .for_each(|value| redactor.hide_secret(value));
    launch
        .passed
        .values()
        .for_each(|value| redactor.hide_declared(value));
    let given = Given {
        passed: &launch.passed,
        secrets: &secrets,
    };
    match &launch.spec {
        ServerSpec::Local(local) => {
            program(local, &given, &context.host, redactor).map(Destination::Local)
        }
        ServerSpec::Remote(remote) => {
            let url = remote_url(remote, &launch.passed, &secrets)?;
            if let Some(query) = url.query() {
                redactor.hide_declared(query);
            }
            url.query_pairs()
                .for_each(|(_, value)| redactor.hide_declared(&value));
            let client = context.clients.for_url(&url).map_err(|cause| {
                Failure::lasting(
                    format!("TLS cannot be set up: {cause}"),
                    "install your system's CA certificates",
                )
            })?;
            let headers = headers(remote, &given, redactor)?;
            let bearer = Bearer::new(
                context.vault.clone(),
                launch.binding(),
                url.clone(),
                &secrets,
                redactor.clone(),
            );
            Ok(Destination::Remote(
                remote.transport,
                Arc::new(Endpoint {
                    client,
                    url,
                    headers,
                    bearer,
                }),
            ))
        }
    }
}

async fn load_secrets(launch: &Launch, context: &Context) -> Result<Secrets, Failure> {
    if launch.credentials.is_none() {
        return Ok(Secrets::default());
    }
    let (vault, binding) = (context.vault.clone(), launch.binding());
    let loaded = tokio::task::spawn_blocking(move || vault.load(&binding))
        .await
        .unwrap_or_else(|error| Err(error.into()));
    loaded.map_err(|error| {
        Failure::new(
            Remedy::Credentials,
            format!("its credentials cannot be read: {error:#}"),
            "then connect it again",
        )
    })
}

/// The URL that a server is dialled at, once its variables are filled.
pub fn remote_url(
    remote: &RemoteSpec,
    passed: &BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<Url, Failure> {
    let filled = Given { passed, secrets }.fill(&remote.url)?;
    address::parse_url(&filled, remote.allows_plain_http).map_err(|fault| {
        Failure::lasting(format!("with its variables filled, {fault}"), fault.help())
    })
}

fn headers(
    remote: &RemoteSpec,
    given: &Given<'_>,
    redactor: &Redactor,
) -> Result<HeaderMap, Failure> {
    let declared = remote
        .headers
        .iter()
        .map(|(name, value)| Ok((name, given.fill(value)?)));
    let stored = given
        .secrets
        .headers
        .iter()
        .map(|(name, value)| Ok((name, value.clone())));
    let mut headers = HeaderMap::new();
    for header in declared.chain(stored) {
        let (name, value) = header?;
        redactor.hide_declared(&value);
        let (Ok(parsed_name), Ok(mut parsed)) = (
            HeaderName::try_from(name),
            HeaderValue::from_bytes(value.trim().as_bytes()),
        ) else {
            let cause = format!("the value given for the header `{name}` is not one line of text");
            return Err(Failure::new(Remedy::Credentials, cause, "give it again"));
        };
        parsed.set_sensitive(true);
        // `"Authorization": "${KEY:-}"` means that the key is optional.
        if !(parsed.is_empty() && parsed_name == http::header::AUTHORIZATION) {
            headers.insert(parsed_name, parsed);
        }
    }
    Ok(headers)
}

fn program(
    local: &LocalSpec,
    given: &Given<'_>,
    host: &Host,
    redactor: &Redactor,
) -> Result<Program, Failure> {
    let mut env: BTreeMap<OsString, OsString> = environment::inherited(host)
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect();
    let mut set = |name: &str, value: OsString| env.insert(variable_key(name.as_ref()), value);
    for (name, value) in given.passed {
        set(name, value.into());
    }
    for (name, value) in &local.env {
        let value = given.fill(value)?;
        // The plugin's own folders are no secret, and an error that names them should stay readable.
        if !local
            .reserved_env
            .iter()
            .any(|(_, folder)| Path::new(&value).starts_with(folder))
        {
            redactor.hide_declared(&value);
        }
        set(name, value.into());
    }
    for (name, value) in &given.secrets.variables {
        set(name, value.into());
    }
    for (name, folder) in &local.reserved_env {
        set(name, folder.into());
    }

    let args: Vec<String> = local
        .args
        .iter()
        .map(|argument| given.fill(argument))
        .collect::<Result<_, _>>()?;
    redactor.hide_arguments(&args);
    let cwd = working_folder(local)?;
    let path = find_command(
        &given.fill(&local.command)?,
        local,
        env.get(&variable_key("PATH".as_ref())),
        &cwd,
    )?;
    Ok(Program {
        path,
        args,
        env,
        cwd,
    })
}

fn working_folder(local: &LocalSpec) -> Result<PathBuf, Failure> {
    let create = |folder: &Path| {
        std::fs::create_dir_all(folder).map_err(|error| {
            let cause = format!(
                "its data folder {} cannot be created: {}",
                folder.display(),
                text::cause(&error)
            );
            Failure::lasting(cause, "make the folder above it writable")
        })
    };
    local.data_dir.as_deref().map(create).transpose()?;
    let cwd = within(&local.cwd, local.cwd_within.as_deref())?;
    if local.cwd_within.is_some() && local.cwd_within == local.data_dir {
        create(&cwd)?;
    }
    if !cwd.is_dir() {
        return Err(Failure::lasting(
            format!("its working folder {} does not exist", cwd.display()),
            "correct `cwd`",
        ));
    }
    Ok(cwd)
}

fn within(path: &Path, boundary: Option<&Path>) -> Result<PathBuf, Failure> {
    boundary
        .map_or(Some(path.to_owned()), |boundary| {
            contain::resolve_within(path, boundary)
        })
        .ok_or_else(|| {
            Failure::lasting(
                format!("{} leads outside the plugin", path.display()),
                "keep the real file inside the plugin",
            )
        })
}

fn find_command(
    command: &str,
    local: &LocalSpec,
    search_path: Option<&OsString>,
    cwd: &Path,
) -> Result<PathBuf, Failure> {
    within(command.as_ref(), local.command_within.as_deref())?;
    which::which_in(command, search_path, cwd).map_err(|_| {
        let is_bare = !command.contains(['/', '\\']);
        let searched = search_path.cloned().unwrap_or_default();
        let folders = if is_bare {
            std::env::split_paths(&searched).collect()
        } else {
            vec![cwd.to_owned()]
        };
        match folders
            .iter()
            .map(|folder| folder.join(command))
            .find(|path| path.exists())
        {
            Some(path) => Failure::lasting(
                format!("{} is not executable", path.display()),
                "run `chmod +x` on it",
            ),
            None if is_bare => Failure::lasting(
                format!("the command `{command}` was not found on the search path"),
                format!(
                    "install it, or start plugdeck with a PATH that has it. Searched: {}",
                    searched.display()
                ),
            ),
            None => Failure::lasting(
                format!("the command {command} does not exist"),
                "build it, or correct `command`",
            ),
        }
    })
}
