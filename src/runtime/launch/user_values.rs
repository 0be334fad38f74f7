//! The values that the user has given to one server, which fill its `${VARIABLE}` templates.

use std::collections::BTreeMap;

use crate::base::redact::Redactor;
use crate::model::credentials::Secrets;
use crate::model::failure::{Failure, Remedy};
use crate::model::server::Template;

pub struct UserValues<'a> {
    /// The values of `passEnv`.
    pub passed: &'a BTreeMap<String, String>,
    pub secrets: &'a Secrets,
}

impl UserValues<'_> {
    /// Has the redactor hide all of these values.
    pub fn register_with(&self, redactor: &Redactor) {
        for value in self.secrets.variables.values() {
            redactor.hide_secret(value);
        }
        for value in self.secrets.headers.values() {
            redactor.hide_secret(value);
        }
        for value in self.passed.values() {
            redactor.hide_declared(value);
        }
    }

    pub fn fill(&self, template: &Template) -> Result<String, Failure> {
        template.fill(|name| self.variable(name)).map_err(|name| {
            Failure::new(
                Remedy::Credentials,
                format!("it needs the variable {name}"),
                "press `a` on it, or run `plugdeck secret set` with its id",
            )
        })
    }

    /// A stored secret wins over a passed variable of the same name.
    fn variable(&self, name: &str) -> Option<&str> {
        let stored = self.secrets.variables.get(name);
        stored.or(self.passed.get(name)).map(String::as_str)
    }
}
