//! Digests of what a server's remembered tools depend on.

use super::{Target, secrets};
use crate::base::digest;
use crate::base::host::Host;

impl Target {
    /// Of its definition and its stored credentials. An update of its plugin changes it too.
    pub fn fingerprint(&self) -> String {
        let launch = &self.launch;
        digest::of_value(&(
            env!("CARGO_PKG_VERSION"),
            &launch.spec,
            &launch.owner.key,
            launch.credentials,
            launch.folder,
            &self.tuning.pass_env,
            self.tuning.share.map(|share| share.word()),
        ))
    }

    /// Of the values that this host has for its `passEnv`.
    pub fn passed_fingerprint(&self, host: &Host) -> String {
        let passed = secrets::passed_variables(&self.tuning, host);
        if passed.is_empty() {
            return String::new();
        }
        digest::of_value(&(self.fingerprint(), passed))
    }
}
