//! The demo's servers, each a small set of tools that really work.

mod clock;
mod notes;
mod single_tool;
mod tool;
mod units;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use self::tool::DemoTool;
use crate::base::host::Host;

pub use self::clock::clock;
pub use self::units::units;

/// All that one demo server offers.
pub struct Toolbox {
    pub name: &'static str,
    pub instructions: &'static str,
    pub tools: Vec<DemoTool>,
    /// A file that is also offered as a resource.
    pub notebook: Option<PathBuf>,
}

impl Toolbox {
    fn new(name: &'static str, instructions: &'static str, tools: Vec<DemoTool>) -> Self {
        Self {
            name,
            instructions,
            tools,
            notebook: None,
        }
    }

    pub fn find_tool(&self, name: &str) -> Option<&DemoTool> {
        self.tools
            .iter()
            .find(|tool| tool.definition["name"] == name)
    }
}

/// The toolbox of a server that runs as a process of its own.
pub fn local(name: &str, host: &Host) -> anyhow::Result<Toolbox> {
    let data_dir = host.var_os("PLUGIN_DATA").map_or(Path::new("."), Path::new);

    match name {
        "notes" => notes::notes(data_dir.join("notes.md")),
        "words" => Ok(single_tool::words()),
        "dice" => Ok(single_tool::dice()),
        "signer" => {
            let key = host.var("SIGNING_KEY").context("SIGNING_KEY is not set")?;
            Ok(single_tool::signer(key.to_owned()))
        }
        "stock" => single_tool::stock(data_dir.join("stock.csv")),
        _ => bail!("the demo has no server `{name}`"),
    }
}
