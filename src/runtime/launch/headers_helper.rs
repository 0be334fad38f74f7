//! Runs a remote server's `headersHelper` as Claude Code does: in a shell, at each connection.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::timeout;
use url::Url;

use super::user_values::UserValues;
use crate::base::process::{ProgramCall, Reaper, capture, describe_exit, environment};
use crate::base::text;
use crate::model::failure::{Failure, Remedy};
use crate::model::server::HeadersHelper;

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// What it prints is never quoted in a failure, since that may be a token.
pub async fn run(
    helper: &HeadersHelper,
    server_key: &str,
    url: &Url,
    values: &UserValues<'_>,
    reaper: &Arc<Reaper>,
) -> Result<BTreeMap<String, String>, Failure> {
    let failed = |what: String| {
        let advice = "run that command yourself to see why, and connect it again";
        Failure::new(
            Remedy::Credentials,
            format!("its `headersHelper` {what}"),
            advice,
        )
    };

    let mut variables = variables(helper, values);
    variables.insert("CLAUDE_CODE_MCP_SERVER_NAME".into(), server_key.into());
    variables.insert("CLAUDE_CODE_MCP_SERVER_URL".into(), url.as_str().into());

    let search_path = values.host.var_os("PATH").map(OsString::from);
    let shell = spawn_blocking(move || which::which_in("sh", search_path, "/")).await;
    let Ok(Ok(shell)) = shell else {
        return Err(failed("needs `sh`, which is not on PATH".to_owned()));
    };

    let call = ProgramCall {
        program: &shell,
        arguments: &["-c".to_owned(), helper.command.clone()],
        variables: &variables,
        folder: &helper.folder,
        kept_file: None,
    };
    let ran = timeout(TIME_LIMIT, capture::run(&call, reaper))
        .await
        .map_err(|_| failed(format!("took over {}", text::duration(TIME_LIMIT))))?
        .map_err(|error| failed(format!("cannot be run: {}", text::cause(&error))))?;

    if !ran.status.success() {
        return Err(failed(describe_exit(ran.status)));
    }
    serde_json::from_str(&ran.stdout)
        .map_err(|_| failed("did not print a JSON object of texts".to_owned()))
}

/// What a local server of its plugin would get.
fn variables(helper: &HeadersHelper, values: &UserValues<'_>) -> BTreeMap<OsString, OsString> {
    let mut variables = values.host.variables.clone();
    variables.retain(|name, _| environment::is_inherited(name));

    for (name, value) in values.passed.iter().chain(&values.secrets.variables) {
        variables.insert(name.into(), value.into());
    }
    for (name, folder) in &helper.plugin_variables {
        variables.insert(name.into(), folder.into());
    }
    variables
}
