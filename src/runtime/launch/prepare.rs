//! Resolves a [`Launch`] to a [`Destination`].
//!
//! Every secret is registered with the redactor here, before the server can print it.

use std::future;
use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::local::{self, Program};
use super::user_values::UserValues;
use super::{lease, queue, remote};
use crate::base::redact::Redactor;
use crate::model::credentials::Secrets;
use crate::model::failure::{Failure, Remedy};
use crate::model::project::Project;
use crate::model::server::{LocalSpec, ServerSpec, Transport};
use crate::plan::Launch;
use crate::runtime::mcp::Endpoint;
use crate::runtime::{Context, Starter};
use crate::sources::workspace::pause::Lease;

pub use super::remote::remote_url;

/// A launch with its variables filled and its secrets at hand.
pub enum Destination {
    Local(Arc<Program>),
    Remote {
        transport: Transport,
        endpoint: Arc<Endpoint>,
    },
}

impl Destination {
    pub fn is_given_folder(&self) -> bool {
        matches!(self, Self::Local(program) if program.is_given_folder)
    }
}

pub async fn prepare(
    launch: &Launch,
    starter: &Arc<Starter>,
    context: &Arc<Context>,
    redactor: &Arc<Redactor>,
) -> Result<Destination, Failure> {
    if launch.project == Some(Project::Unsettled) {
        // Settling it ends this instance, and starts another.
        tracing::info!("waiting for the agent to name its project");
        future::pending::<()>().await;
    }

    let secrets = load_secrets(launch, context).await?;
    let values = UserValues::new(launch, &secrets, &starter.host);
    values.register_with(redactor);

    match &launch.spec {
        ServerSpec::Local(spec) => {
            let lease = lease::take(launch, context).await?;
            let program = prepare_program(spec, launch, lease, secrets, starter, redactor).await?;
            Ok(Destination::Local(Arc::new(program)))
        }
        ServerSpec::Remote(spec) => {
            let endpoint = remote::endpoint(spec, launch, &values, context, redactor).await?;
            Ok(Destination::Remote {
                transport: spec.transport,
                endpoint: Arc::new(endpoint),
            })
        }
    }
}

/// Searching PATH, following links and creating folders all block, so they run off the runtime.
async fn prepare_program(
    spec: &LocalSpec,
    launch: &Launch,
    lease: Option<Arc<Lease>>,
    secrets: Secrets,
    starter: &Arc<Starter>,
    redactor: &Arc<Redactor>,
) -> Result<Program, Failure> {
    let spec = spec.clone();
    let launch = launch.clone();
    let starter = starter.clone();
    let redactor = redactor.clone();

    let preparing = queue::begin(move || {
        let values = UserValues::new(&launch, &secrets, &starter.host);
        local::program(&spec, launch.detached_children, lease, &values, &redactor)
    });

    preparing.await.await.unwrap_or_else(|_| {
        let cause = "its launch was interrupted";
        Err(Failure::transient(cause, "connect it again"))
    })
}

async fn load_secrets(launch: &Launch, context: &Context) -> Result<Secrets, Failure> {
    if launch.credentials.is_none() {
        return Ok(Secrets::default());
    }

    let vault = context.vault.clone();
    let binding = launch.binding();
    let loaded = spawn_blocking(move || vault.load(&binding))
        .await
        .unwrap_or_else(|error| Err(error.into()));

    loaded.map_err(|error| {
        let cause = format!("its credentials cannot be read: {error:#}");
        Failure::new(Remedy::Credentials, cause, "then connect it again")
    })
}
