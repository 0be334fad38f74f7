//! Writes a new standard plugin, with a skill and a server that needs no package.

use std::fs;
use std::path::Path;

use anyhow::ensure;

use crate::base::disk::failed;
use crate::sources::formats::front_matter;

const MAX_NAME_LENGTH: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ServerLanguage {
    Python,
    Node,
}

struct TemplateFile {
    path: &'static str,
    content: &'static str,
}

const COMMON_FILES: [TemplateFile; 4] = [
    TemplateFile {
        path: "plugin.json",
        content: include_str!("../../assets/new-plugin/plugin.json.in"),
    },
    TemplateFile {
        path: "mcp.json",
        content: include_str!("../../assets/new-plugin/mcp.json.in"),
    },
    TemplateFile {
        path: "skills/@name@/SKILL.md",
        content: include_str!("../../assets/new-plugin/SKILL.md.in"),
    },
    TemplateFile {
        path: "README.md",
        content: include_str!("../../assets/new-plugin/README.md.in"),
    },
];

impl ServerLanguage {
    fn command(self) -> &'static str {
        match self {
            Self::Python if cfg!(windows) => "python",
            Self::Python => "python3",
            Self::Node => "node",
        }
    }

    fn server(self) -> TemplateFile {
        match self {
            Self::Python => TemplateFile {
                path: "server.py",
                content: include_str!("../../assets/new-plugin/server.py"),
            },
            Self::Node => TemplateFile {
                path: "server.mjs",
                content: include_str!("../../assets/new-plugin/server.mjs"),
            },
        }
    }
}

/// The plugin is named after `folder`, which must be new or empty.
pub fn check(folder: &Path) -> anyhow::Result<&str> {
    let name = folder
        .file_name()
        .and_then(|it| it.to_str())
        .unwrap_or_default();
    ensure!(
        front_matter::is_skill_name(name) && name.is_ascii() && name.len() <= MAX_NAME_LENGTH,
        "a plugin's name has up to 64 lowercase letters and digits, joined by single hyphens"
    );

    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_empty || folder.symlink_metadata().is_err(),
        "{} is already there; choose another name",
        folder.display()
    );
    Ok(name)
}

pub fn write(folder: &Path, name: &str, language: ServerLanguage) -> anyhow::Result<()> {
    let server = language.server();
    let fill = |text: &str| {
        text.replace("@name@", name)
            .replace("@command@", language.command())
            .replace("@server@", server.path)
    };

    for file in COMMON_FILES.iter().chain([&server]) {
        let path = folder.join(fill(file.path));
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).map_err(failed("create", parent))?;
        fs::write(&path, fill(file.content)).map_err(failed("write", &path))?;
    }
    Ok(())
}
