//! Keeps the linked agents' folders as the workspace would have them.

use std::collections::BTreeMap;

use anyhow::bail;

use crate::base::diagnostic::Diagnostic;
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::base::{contain, crash};
use crate::model::agent::AgentName;
use crate::model::delivery::AgentReach;
use crate::model::outline::Outline;
use crate::model::plugin::{PluginInfo, PluginState};
use crate::model::workspace::Workspace;
use crate::plan::delivery::{DeliveryPlan, DeliveryPlanner, clashes};
use crate::plan::oldest_first;
use crate::sources::delivery::links::{self, LinkMap, Linker};
use crate::sources::delivery::record::{self, Delivery, DeliveryRecord};
use crate::sources::delivery::{parts, places, survey};
use crate::sources::watch::WatchedPaths;
use crate::sources::workspace::{self, Inventory, Scanner};

/// What came of following a scan. It is empty while no agent is linked.
#[derive(Default)]
pub struct DeliveryReport {
    reach: BTreeMap<String, Vec<AgentReach>>,
    pub failures: Vec<Diagnostic>,
    pub watched: WatchedPaths,
}

/// The links that are there, and those that should be.
struct Comparison {
    existing: LinkMap,
    plan: DeliveryPlan,
    watched: WatchedPaths,

    /// One for each delivery that is not followed, because its folder leads out of its project.
    refusals: Vec<Diagnostic>,
}

/// Brings the folders up to date with `inventory`, which `scanner` gave, and may renew.
pub fn follow(scanner: &mut Scanner, inventory: &mut Inventory, host: &Host) -> DeliveryReport {
    let path = record::path(&inventory.workspace);

    try_to_follow(scanner, inventory, host).unwrap_or_else(|error| DeliveryReport {
        failures: vec![links::failure(&path, &error)],
        ..DeliveryReport::default()
    })
}

/// The same with a scan of its own, which is spared while no agent is linked.
pub fn catch_up(workspace: &Workspace, host: &Host) -> Vec<Diagnostic> {
    if !record::exists(workspace) {
        return Vec::new();
    }

    let mut scanner = Scanner::new(workspace.clone());
    let mut inventory = scanner.scan();
    follow(&mut scanner, &mut inventory, host).failures
}

fn try_to_follow(
    scanner: &mut Scanner,
    inventory: &mut Inventory,
    host: &Host,
) -> anyhow::Result<DeliveryReport> {
    let deliveries = DeliveryRecord::read(&inventory.workspace)?.deliveries;
    if deliveries.is_empty() {
        return Ok(DeliveryReport::default());
    }

    let mut comparison = compare(inventory, &deliveries, &[], host);
    let mut failures = Vec::new();
    if !comparison.plan.layout.is_in_place(&comparison.existing) {
        // Only what is read under the lock cannot undo the work of another plugdeck.
        let _lock = record::lock(&inventory.workspace)?;
        *inventory = scanner.scan();
        let mut record = DeliveryRecord::read(&inventory.workspace)?;

        comparison = compare(inventory, &record.deliveries, &[], host);
        failures = comparison.settle(&inventory.workspace, &mut record, host)?;
    }

    failures.append(&mut comparison.refusals);
    Ok(DeliveryReport {
        reach: comparison.plan.reach,
        failures,
        watched: comparison.watched,
    })
}

/// Ends all that `agent` has. `usual` is where its links may be that the record does not know of.
pub fn end(
    workspace: &Workspace,
    host: &Host,
    agent: AgentName,
    usual: &[Delivery],
) -> anyhow::Result<()> {
    if record::exists(workspace) && DeliveryRecord::read(workspace).is_ok() {
        return change(workspace, host, agent, None, usual);
    }

    // Nothing says which other agents are linked, so the links that all of them go through stay.
    for link in links_in(workspace, usual).keys() {
        disk::remove_link(link).map_err(disk::failed("remove", link))?;
    }
    Ok(())
}

/// Ours, in the folders of `deliveries` and of their supplements.
pub fn links_in(workspace: &Workspace, deliveries: &[Delivery]) -> LinkMap {
    let find = |delivery| survey::survey(workspace, delivery).links();
    let supplements = places::supplements(workspace, deliveries);
    deliveries
        .iter()
        .chain(&supplements)
        .flat_map(find)
        .collect()
}

/// Gives `agent` the delivery `new`, or none. `usual` is as for [`end`].
///
/// One for the user replaces all of the agent's others. One for a project leaves other projects'.
pub fn change(
    workspace: &Workspace,
    host: &Host,
    agent: AgentName,
    new: Option<Delivery>,
    usual: &[Delivery],
) -> anyhow::Result<()> {
    let _lock = record::lock(workspace)?;
    let mut record = DeliveryRecord::read_or_renew(workspace)?;

    let is_replaced = |old: &Delivery| old.agent == agent && !may_stay(old, new.as_ref());
    let others = record.deliveries.iter().cloned();
    let (mut retired, mut kept): (Vec<_>, Vec<_>) = others.partition(is_replaced);
    retired.extend_from_slice(usual);

    // Those that end stay in the record until their links are gone.
    if let Some(new) = &new {
        kept.push(new.clone());
        if !record.deliveries.contains(new) {
            record.deliveries.push(new.clone());
        }
        create_agents_folder(workspace, &mut record, new)?;
    }

    let comparison = compare(&workspace::scan(workspace), &kept, &retired, host);
    let failures = comparison.settle(workspace, &mut record, host)?;

    let is_own = |failure: &&Diagnostic| !lies_with_another(failure, agent, &kept);
    if let Some(failure) = failures.iter().find(is_own) {
        bail!("{}", failure.message);
    }

    crash::point(crash::fatal_step(host));
    tracing::info!(%agent, is_delivered_to = new.is_some(), "changed a delivery");
    record.deliveries = kept;
    record.deliveries.sort_by_key(|delivery| delivery.agent);
    record.write(workspace)
}

fn may_stay(old: &Delivery, new: Option<&Delivery>) -> bool {
    let projects = old
        .project
        .as_ref()
        .zip(new.and_then(|new| new.project.as_ref()));
    projects.is_some_and(|(old, new)| old != new)
}

/// Also writes the record.
fn create_agents_folder(
    workspace: &Workspace,
    record: &mut DeliveryRecord,
    delivery: &Delivery,
) -> anyhow::Result<()> {
    let folder = contain::resolve(&delivery.folder);
    let folder = folder.as_ref().unwrap_or(&delivery.folder);

    let missing = folder.ancestors().take_while(|path| !path.exists());
    record.created_folders.extend(missing.map(Into::into));
    record.write(workspace)?;

    disk::create_folder(folder, Access::Usual)
}

fn lies_with_another(failure: &Diagnostic, agent: AgentName, deliveries: &[Delivery]) -> bool {
    let mut others = deliveries.iter().filter(|other| other.agent != agent);
    others.any(|other| failure.file.starts_with(&other.folder))
}

/// What each plugin would reach through `deliveries`, with `incoming` enabled in place of the
/// plugin of its name. Nothing is written.
pub fn foresee(
    workspace: &Workspace,
    deliveries: &[Delivery],
    incoming: Option<&PluginInfo>,
) -> DeliveryPlan {
    let inventory = workspace::scan(workspace);

    let mut plugins = enabled_plugins(&inventory);
    if let Some(incoming) = incoming {
        match plugins.iter_mut().find(|it| it.name == incoming.name) {
            Some(installed) => *installed = incoming,
            None => plugins.push(incoming),
        }
    }

    let survey = |delivery| survey::survey(workspace, delivery);
    let recipients = Vec::from_iter(deliveries.iter().map(survey));
    let unwatched = &mut WatchedPaths::default();
    plan(&inventory, &plugins, &recipients, unwatched)
}

/// The folders of `retired` are to have none of our links.
fn compare(
    inventory: &Inventory,
    deliveries: &[Delivery],
    retired: &[Delivery],
    host: &Host,
) -> Comparison {
    let workspace = &inventory.workspace;

    let mut followed = deliveries.to_vec();
    followed.retain(Delivery::has_recipient);
    let supplements = places::supplements(workspace, &followed);

    let mut recipients = Vec::new();
    let mut refusals = Vec::new();
    for delivery in followed.iter().chain(&supplements) {
        match places::require_inside_project(delivery, host) {
            Ok(()) if !delivery.has_recipient() => {}
            Ok(()) => recipients.push(survey::Recipient {
                is_supplement: supplements.contains(delivery),
                ..survey::survey(workspace, delivery)
            }),
            Err(error) => refusals.push(links::failure(&delivery.folder, &error)),
        }
    }

    let mut vacated = [retired, &places::supplements(workspace, retired)].concat();
    vacated.retain(|delivery| places::require_inside_project(delivery, host).is_ok());
    let vacated = Vec::from_iter(vacated.iter().map(|it| survey::survey(workspace, it)));

    let mut watched = WatchedPaths::default();
    let plugins = enabled_plugins(inventory);
    let mut plan = plan(inventory, &plugins, &recipients, &mut watched);

    let mut existing = links::find_private(workspace);
    for recipient in recipients.iter().chain(&vacated) {
        existing.extend(recipient.links());

        if recipient.delivery.project.is_some() {
            let folders = recipient.folders.values().map(|it| it.path.clone());
            plan.layout.project_folders.extend(folders);
            watched.add(&recipient.rules.file);
        }
    }

    Comparison {
        existing,
        plan,
        watched,
        refusals,
    }
}

fn plan(
    inventory: &Inventory,
    plugins: &[&PluginInfo],
    recipients: &[survey::Recipient],
    watched: &mut WatchedPaths,
) -> DeliveryPlan {
    let contents = Vec::from_iter(plugins.iter().map(|plugin| parts::read(plugin, watched)));

    let planner = DeliveryPlanner {
        workspace: &inventory.workspace,
        plugins: &contents,
        disabled_skills: inventory.settings.disabled_skills.as_set(),
        project_only: &inventory.settings.project_only,
    };
    planner.plan(recipients)
}

fn enabled_plugins(inventory: &Inventory) -> Vec<&PluginInfo> {
    let plugins = oldest_first(inventory).into_iter();
    let plugins = plugins.map(|installed| &installed.plugin.info);
    Vec::from_iter(plugins.filter(|info| info.state == PluginState::Enabled))
}

impl Comparison {
    /// The caller holds the lock.
    fn settle(
        &self,
        workspace: &Workspace,
        record: &mut DeliveryRecord,
        host: &Host,
    ) -> anyhow::Result<Vec<Diagnostic>> {
        let mut linker = Linker {
            workspace,
            record,
            fatal_step: crash::fatal_step(host),
        };
        linker.arrange(&self.existing, &self.plan.layout)
    }
}

impl DeliveryReport {
    /// Gives each plugin its reach, and adds the clashes and failures to the diagnostics.
    pub fn add_to(&mut self, outline: &mut Outline) {
        for plugin in &mut outline.plugins {
            plugin.reach = self.reach.remove(&plugin.info.name).unwrap_or_default();
            outline.diagnostics.extend(clashes::warnings(plugin));
        }
        outline.diagnostics.append(&mut self.failures);
    }
}
