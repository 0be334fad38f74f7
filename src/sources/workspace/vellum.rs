//! Tells today's Vellum from the one that kept the user's servers in `config.json`.

use crate::base::document::Document;
use crate::model::workspace::Workspace;

/// Vellum's record of the migrations that it has run, by ids such as `156-…`.
const MIGRATIONS_FILE: &str = "data/.workspace-migrations.json";

/// The migration that moves the user's servers into `mcp.json`.
const MOVES_SERVERS: u32 = 156;

/// Vellum's cap on all tools, unless `config.json` has another.
pub const GLOBAL_MAX_TOOLS: usize = 50;

/// Whether Vellum looks in `mcp.json`, though there may be none until it has a server to put there.
pub fn has_moved_servers(workspace: &Workspace) -> bool {
    let Ok(record) = Document::read(&workspace.root.join(MIGRATIONS_FILE)) else {
        return false;
    };
    let Some(applied) = record.root.get("applied") else {
        return false;
    };

    let number = |id: &str| id.split('-').next()?.parse::<u32>().ok();
    let mut ids = applied.members().iter().map(|member| &member.key);
    ids.any(|id| number(id) == Some(MOVES_SERVERS))
}
