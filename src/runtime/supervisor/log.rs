//! Writes the supervisor's decisions to plugdeck's own log, so that the machine can stay pure.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::machine::{InstanceId, Machine};
use crate::model::server::{ServerId, ServerSpec};
use crate::model::status::Status;
use crate::plan::{Launch, Target};

/// How a new plan differs from the machine's. Call it before the plan is applied.
pub fn plan_changes(machine: &Machine, targets: &BTreeMap<ServerId, Arc<Target>>) {
    let runnable = |id| targets.get(id).filter(|target| target.is_runnable);

    let is_first_plan = machine.servers().all(|(_, server)| server.target.is_none());
    for id in targets.keys().filter(|_| !is_first_plan) {
        if runnable(id).is_some() && machine.target(id).is_none() {
            tracing::info!(server = %id, "a rescan added a server");
        }
    }

    for (id, server) in machine.servers() {
        let Some(old) = &server.target else {
            continue;
        };
        let Some(new) = runnable(id) else {
            tracing::info!(server = %id, "a rescan removed a server");
            continue;
        };

        if !Arc::ptr_eq(old, new) && !server.can_carry_on(new) {
            let changed = changed_parts(old, new).join(", ");
            if server.instances.is_empty() {
                tracing::info!(server = %id, changed, "a rescan changed an idle server");
            } else {
                tracing::info!(server = %id, changed, "a rescan restarts a server");
            }
        }
    }
}

/// The decision to try a server again.
pub fn retry(machine: &Machine, instance: &InstanceId, delay: Duration) {
    let id = &instance.server;
    if let Some(Status::Retrying { retry, .. }) = status_of(machine, instance) {
        let failure = retry.failure.headline();
        let attempt = retry.attempt;
        tracing::info!(server = %id, attempt, ?delay, failure, "retrying a server");
    }
}

/// The decision, if it was made, to leave a server that has just failed to the user.
pub fn final_failure(machine: &Machine, instance: &InstanceId) {
    let id = &instance.server;
    match status_of(machine, instance) {
        Some(Status::Failed { failure, attempts }) => {
            let failure = failure.headline();
            tracing::info!(server = %id, attempts, failure, "giving up on a server");
        }
        Some(Status::NeedsAuth(failure)) => {
            let failure = failure.headline();
            tracing::info!(server = %id, failure, "a server needs credentials");
        }
        _ => {}
    }
}

fn status_of<'a>(machine: &'a Machine, id: &InstanceId) -> Option<&'a Status> {
    Some(&machine.instance(id)?.status)
}

/// Names only, since the values may be secret.
fn changed_parts(old: &Target, new: &Target) -> Vec<&'static str> {
    // Spelled out, so that a new field cannot be forgotten here.
    let Launch {
        spec,
        owner,
        credentials,
        passed,
        project,
        folder,
        pauses,
        liveness,
        ca_file,
        detached_children,
    } = &old.launch;

    let mut parts = Vec::new();
    if *spec != new.launch.spec {
        parts.extend(changed_spec_parts(spec, &new.launch.spec));
    }
    if *owner != new.launch.owner {
        parts.push("origin");
    }
    if *credentials != new.launch.credentials {
        parts.push("credentials");
    }
    if *passed != new.launch.passed || old.tuning.pass_env != new.tuning.pass_env {
        parts.push("passEnv");
    }
    if *project != new.launch.project {
        parts.push("project");
    }
    if *folder != new.launch.folder {
        parts.push("plugin folder");
    }
    if *pauses != new.launch.pauses {
        parts.push("plugin paused");
    }
    if *liveness != new.launch.liveness {
        parts.push("livenessSeconds");
    }
    if *ca_file != new.launch.ca_file {
        parts.push("caFile");
    }
    if *detached_children != new.launch.detached_children {
        parts.push("keepChildren");
    }
    if old.tuning.share != new.tuning.share {
        parts.push("share");
    }
    if old.tuning.connect_timeout != new.tuning.connect_timeout {
        parts.push("connectTimeoutSeconds");
    }
    parts
}

/// For two declarations that differ.
fn changed_spec_parts(old: &ServerSpec, new: &ServerSpec) -> Vec<&'static str> {
    let mut parts = Vec::new();
    if old.transport() != new.transport() {
        parts.push("transport");
    }

    match (old, new) {
        (ServerSpec::Local(old), ServerSpec::Local(new)) => {
            if old.command != new.command {
                parts.push("command");
            }
            if old.args != new.args {
                parts.push("args");
            }
            if old.env != new.env {
                parts.push("env");
            }
            if old.cwd != new.cwd {
                parts.push("cwd");
            }
            if old.source_stamp != new.source_stamp {
                parts.push("source files");
            }
        }
        (ServerSpec::Remote(old), ServerSpec::Remote(new)) => {
            if old.url != new.url {
                parts.push("url");
            }
            if old.headers != new.headers {
                parts.push("headers");
            }
            if old.oauth != new.oauth || old.sign_in != new.sign_in {
                parts.push("OAuth client");
            }
        }
        _ => {}
    }

    // What is left is derived from where it is declared, such as its data folder.
    if parts.is_empty() {
        parts.push("declaration");
    }
    parts
}
