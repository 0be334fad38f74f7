//! The format of `.plugdeck.json` and of `export`, which `assets/schemas` publishes.

mod read;
mod write;

pub use read::read;
pub use write::{set_pin, set_switch, to_json};

const FORMAT_VERSION: u32 = 1;

/// The keys of a plugin's entry that make up its pin.
const PIN_KEYS: [&str; 7] = [
    "source", "ref", "path", "commit", "folder", "listing", "entry",
];

const DISABLED_SKILLS: &str = "disabledSkills";
const ENABLED_SKILLS: &str = "enabledSkills";
