//! The values that fill one server's templates: what the user has given it, and where it runs.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::host::Host;
use crate::base::process::environment;
use crate::base::redact::Redactor;
use crate::model::credentials::Secrets;
use crate::model::failure::{Failure, Remedy};
use crate::model::project::Project;
use crate::model::server::{Fallback, Hole, ServerSpec, Template, Variable};
use crate::plan::Launch;

pub struct UserValues<'a> {
    spec: &'a ServerSpec,

    /// The values of `passEnv`.
    pub passed: &'a BTreeMap<String, String>,

    pub secrets: &'a Secrets,
    pub host: &'a Host,
    pub project: Option<&'a Path>,
}

impl<'a> UserValues<'a> {
    pub fn new(launch: &'a Launch, secrets: &'a Secrets, host: &'a Host) -> Self {
        Self {
            spec: &launch.spec,
            passed: &launch.passed,
            secrets,
            host,
            project: launch.project.as_ref().and_then(Project::folder),
        }
    }

    /// Has the redactor hide all that the user has given.
    pub fn register_with(&self, redactor: &Redactor) {
        for (name, value) in &self.secrets.variables {
            let is_plain = |variable: &Variable| variable.name == *name && variable.is_plain;
            if !self.spec.variables().any(is_plain) {
                redactor.hide_secret(value);
            }
        }
        for value in self.secrets.headers.values() {
            redactor.hide_secret(value);
        }
        for value in self.passed.values() {
            redactor.hide_declared(value);
        }

        for hole in self.spec.holes() {
            if let Hole::File { content, .. } = hole {
                redactor.hide_declared(content);
            }
        }

        // An agent's entry may draw on any variable.
        for variable in self.spec.variables() {
            if !environment::is_inherited(variable.name.as_ref())
                && let Some(value) = variable.inherited_value(self.host)
            {
                redactor.hide_declared(value);
            }
            if let Fallback::Supplied(value) = &variable.fallback {
                redactor.hide_declared(value);
            }
        }
    }

    pub fn fill(&self, template: &Template) -> Result<String, Failure> {
        let filled = template.fill(&|hole| self.value_of(hole));
        filled.map_err(|hole| match hole.variable() {
            Some(variable) => Failure::new(
                Remedy::Credentials,
                format!("it needs the variable {}", variable.name),
                "run `plugdeck secret set` with its id",
            ),
            None => no_project(),
        })
    }

    /// Whether an optional variable in it has no value.
    pub fn leaves_blank(&self, template: &Template) -> bool {
        let mut variables = template.holes().into_iter().filter_map(Hole::variable);
        variables.any(|variable| {
            let has_value = self
                .variable(variable)
                .is_some_and(|it| !it.trim().is_empty());
            variable.fallback == Fallback::Blank && !has_value
        })
    }

    pub fn require_project(&self) -> Result<&'a Path, Failure> {
        self.project.ok_or_else(no_project)
    }

    fn value_of(&self, hole: &Hole) -> Option<String> {
        match hole {
            Hole::Variable(variable) => self.variable(variable).map(str::to_owned),
            Hole::Home => Some(self.host.home.to_string_lossy().into_owned()),
            Hole::File { content, .. } => Some(content.clone()),
            Hole::Project { form, .. } => Some(form.spell(self.project?)),
        }
    }

    /// A stored secret wins over a passed variable of the same name, and that over an inherited one.
    fn variable(&self, variable: &Variable) -> Option<&str> {
        let stored = self.secrets.variables.get(&variable.name);
        let given = stored.or(self.passed.get(&variable.name));
        given
            .map(String::as_str)
            .or(variable.inherited_value(self.host))
    }
}

fn no_project() -> Failure {
    Failure::lasting(
        "it needs a project, and plugdeck was started in its own data folder or in none",
        "start plugdeck in a project, or name one with --project",
    )
}
