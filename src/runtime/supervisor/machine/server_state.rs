//! One server in the machine: its definition, who wants it, and which instance serves whom.

use std::sync::Arc;

use super::instance::{Instance, TaskState};
use super::{Effect, Epoch, InstanceId, Observation, Tick};
use crate::model::project::Project;
use crate::model::server::{ServerId, Share};
use crate::model::status::{DesiredState, Status};
use crate::plan::Target;
use crate::runtime::Starter;

pub struct ServerState {
    pub id: ServerId,

    /// `None` while it is not in the plan.
    pub target: Option<Arc<Target>>,

    pub instances: Vec<Instance>,
    pub asks_for_roots: bool,

    /// Those for whom the plan keeps an instance awake.
    keepers: Vec<Arc<Starter>>,

    /// The same by the user's wish, one for each project.
    pub connected_by: Vec<Arc<Starter>>,

    pub is_disconnected: bool,
}

impl ServerState {
    pub(super) fn new(id: ServerId) -> Self {
        Self {
            id,
            target: None,
            instances: Vec::new(),
            asks_for_roots: false,
            keepers: Vec::new(),
            connected_by: Vec::new(),
            is_disconnected: false,
        }
    }

    /// Whether each project gets an instance of its own.
    pub fn is_per_project(&self) -> bool {
        let Some(target) = &self.target else {
            return false;
        };

        match target.tuning.share {
            Some(share) => share == Share::Project,
            None => target.launch.project.is_some() || self.asks_for_roots,
        }
    }

    pub fn awake_instances(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| instance.is_awake)
    }

    pub fn instance_for(&self, project: &Project) -> Option<&Instance> {
        self.instances.get(self.index_for(project)?)
    }

    pub fn desired_state(&self, project: &Project) -> Option<DesiredState> {
        if self.is_disconnected {
            return Some(DesiredState::Disconnected);
        }

        let mut starters = self.connected_by.iter();
        let is_connected = starters.any(|starter| self.serves(starter, project));
        is_connected.then_some(DesiredState::Connected)
    }

    /// Whether its instances can take a new target without starting over.
    pub fn can_carry_on(&self, new: &Target) -> bool {
        self.target.as_deref().is_some_and(|old| {
            old.launch == new.launch
                && old.tuning.pass_env == new.tuning.pass_env
                && old.tuning.share == new.tuning.share
        })
    }

    pub(super) fn replan(
        &mut self,
        target: Option<Arc<Target>>,
        keepers: Vec<Arc<Starter>>,
        tick: &mut Tick,
    ) {
        self.keepers = keepers;

        if let (Some(old), Some(new)) = (&self.target, &target)
            && !Arc::ptr_eq(old, new)
        {
            let carries_on = self.can_carry_on(new);
            let (old, new) = (&old.tuning, &new.tuning);

            for instance in &mut self.instances {
                // A new timeout is worth another try, but no reason to interrupt what works.
                let is_connected = instance.status.server_info().is_some();
                if !carries_on || (!is_connected && old.connect_timeout != new.connect_timeout) {
                    instance.reset(tick);
                }

                // Whoever still wants it wakes it again.
                let is_outdated = !carries_on || old.start != new.start;
                if old.share != new.share || (is_outdated && instance.holds == 0) {
                    instance.is_awake = false;
                }
            }
        }

        let was_per_project = self.is_per_project();
        self.target = target;
        if was_per_project && !self.is_per_project() {
            for instance in &mut self.instances {
                instance.is_awake = false;
            }
        }
    }

    pub(super) fn connect(&mut self, starter: Arc<Starter>, tick: &mut Tick) {
        if let Some(index) = self.index_for(&starter.project)
            && self.instances[index].status.failure().is_some()
        {
            self.instances[index].reset(tick);
            self.instances[index].starter = starter.clone();
        }

        self.is_disconnected = false;
        self.connected_by
            .retain(|earlier| earlier.project != starter.project);
        self.connected_by.push(starter);
    }

    /// Restarts every instance. If none is awake, it connects the starter's.
    pub(super) fn restart(&mut self, starter: Arc<Starter>, tick: &mut Tick) {
        let own = self.index_for(&starter.project);
        let runs_only_elsewhere = own.is_none() && self.instances.iter().any(|it| it.is_awake);

        if let Some(index) = own
            && self.lacks_no_more(&starter, &self.instances[index].starter)
        {
            self.instances[index].starter = starter.clone();
        }
        for instance in &mut self.instances {
            instance.reset(tick);
        }

        if !runs_only_elsewhere {
            self.connect(starter, tick);
        }
    }

    pub(super) fn disconnect(&mut self) {
        self.is_disconnected = true;
        self.connected_by.clear();
    }

    pub(super) fn wake_for_call(&mut self, starter: &Arc<Starter>, tick: &mut Tick) {
        if let Some(instance) = self.wake(starter, tick) {
            instance.is_called = true;
        }
    }

    pub(super) fn wake(
        &mut self,
        starter: &Arc<Starter>,
        tick: &mut Tick,
    ) -> Option<&mut Instance> {
        let index = self.awake_index_for(starter, tick)?;

        let does_better = self.may_do_better(&self.instances[index], starter);
        let instance = &mut self.instances[index];
        if does_better {
            instance.reset(tick);
            instance.starter = starter.clone();
        }
        instance.last_used = tick.now;
        Some(instance)
    }

    /// Whether an instance is worth starting again with another's variables.
    fn may_do_better(&self, instance: &Instance, starter: &Arc<Starter>) -> bool {
        let earlier = &instance.starter;
        if Arc::ptr_eq(earlier, starter) {
            return false;
        }

        let has_other_variables = || earlier.host.variables != starter.host.variables;
        match instance.status {
            Status::Failed { .. } | Status::NeedsAuth(_) => {
                !instance.is_kept || has_other_variables()
            }
            _ if instance.holds > 0 || !self.lacks_no_more(starter, earlier) => false,
            _ if !self.lacks_no_more(earlier, starter) => true,
            Status::Retrying { .. } => has_other_variables(),
            _ => {
                let is_untouched = !instance.is_called && !instance.is_kept;
                let differs = |name: &String| earlier.host.var(name) != starter.host.var(name);
                is_untouched && self.passed_names().any(differs)
            }
        }
    }

    fn passed_names(&self) -> impl Iterator<Item = &String> {
        self.target
            .iter()
            .flat_map(|target| &target.tuning.pass_env)
    }

    /// Whether `one` has each variable of the `passEnv` that `other` has.
    fn lacks_no_more(&self, one: &Starter, other: &Starter) -> bool {
        let mut names = self.passed_names();
        names.all(|name| one.host.var(name).is_some() || other.host.var(name).is_none())
    }

    pub(super) fn hold(&mut self, id: &InstanceId) {
        if let Some(instance) = find(&mut self.instances, id) {
            instance.holds += 1;
        }
    }

    pub(super) fn release(&mut self, id: &InstanceId, tick: &Tick) {
        if let Some(instance) = find(&mut self.instances, id) {
            instance.holds = instance.holds.saturating_sub(1);
            instance.last_used = tick.now;
        }
    }

    /// Has that project's own instance sleep after its last call, if it `is_useless`.
    pub(super) fn abandon(&mut self, project: &Project, is_useless: fn(&Instance) -> bool) {
        if self.is_per_project()
            && let Some(index) = self.index_for(project)
        {
            let instance = &mut self.instances[index];
            instance.is_abandoned |= is_useless(instance);
        }
    }

    pub(super) fn withdraw(&mut self, project: &Project, is_wanted_elsewhere: bool) {
        self.connected_by
            .retain(|starter| starter.project != *project);
        self.abandon(project, |_| true);

        if !is_wanted_elsewhere && self.connected_by.is_empty() {
            for instance in &mut self.instances {
                instance.is_abandoned = true;
            }
        }
    }

    pub(super) fn observe(
        &mut self,
        id: &InstanceId,
        epoch: Epoch,
        observation: Observation,
        tick: &mut Tick,
    ) {
        let was_shared = !self.is_per_project();
        let Some(instance) = find(&mut self.instances, id) else {
            return;
        };

        let Observation::AskedForRoots(project) = observation else {
            return instance.observe(epoch, observation, self.target.as_deref(), tick);
        };

        // The one that all have shared so far becomes that project's.
        self.asks_for_roots = true;
        if was_shared && instance.task == TaskState::Running(epoch) {
            let host = instance.starter.host.clone();
            instance.is_awake &= project != Project::Unsettled;
            instance.starter = Arc::new(Starter { host, project });
        }
    }

    pub(super) fn reconcile(&mut self, tick: &mut Tick) {
        let mut kept = Vec::new();
        for starter in [&self.connected_by[..], &self.keepers[..]].concat() {
            kept.extend(self.awake_index_for(&starter, tick));
        }

        let target = self.target.as_ref().filter(|_| !self.is_disconnected);
        for (index, instance) in self.instances.iter_mut().enumerate() {
            if instance.is_kept {
                instance.last_used = tick.now;
            }
            instance.is_kept = kept.contains(&index);
            instance.reconcile(target, tick);
        }

        let gone = self.instances.extract_if(.., |it| it.is_forgettable());
        tick.effects.extend(gone.map(|it| Effect::Forget(it.id)));
    }

    pub(super) fn is_forgettable(&self) -> bool {
        let has_wish = self.is_disconnected || !self.connected_by.is_empty();
        self.target.is_none() && self.instances.is_empty() && !has_wish
    }

    /// Wakes the instance that serves the starter, or a new one. `None` if it may not run.
    fn awake_index_for(&mut self, starter: &Arc<Starter>, tick: &mut Tick) -> Option<usize> {
        if self.target.is_none() || self.is_disconnected {
            return None;
        }

        let index = self.index_for(&starter.project).unwrap_or_else(|| {
            let id = InstanceId {
                server: self.id.clone(),
                number: tick.next_number(),
            };
            self.instances
                .push(Instance::new(id, starter.clone(), tick.now));
            self.instances.len() - 1
        });

        // One that was only marked as asleep carries on as it was started.
        let instance = &mut self.instances[index];
        if !instance.is_awake && instance.status == Status::Declared {
            instance.starter = starter.clone();
        }
        instance.is_awake = true;
        instance.is_abandoned = false;
        Some(index)
    }

    fn index_for(&self, project: &Project) -> Option<usize> {
        let mut instances = self.instances.iter();
        instances.position(|instance| self.serves(&instance.starter, project))
    }

    /// Whether an instance that was started for `starter` is the one for `project`.
    fn serves(&self, starter: &Starter, project: &Project) -> bool {
        !self.is_per_project() || starter.project == *project
    }
}

fn find<'a>(instances: &'a mut [Instance], id: &InstanceId) -> Option<&'a mut Instance> {
    instances.iter_mut().find(|instance| instance.id == *id)
}
