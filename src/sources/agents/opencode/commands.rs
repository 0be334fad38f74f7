//! The commands in the user's own files, each of which is one list.

use super::config::OpencodeConfig;
use super::servers::{NESTED_SECTION, SECTION};
use crate::model::agent::AgentScope;
use crate::sources::agents::AgentScan;
use crate::sources::agents::adoption::{ServerTable, WrittenCommand};
use crate::sources::agents::command_shape::CommandShape;

pub fn find(
    scan: &mut AgentScan<'_>,
    config: &OpencodeConfig,
) -> anyhow::Result<Vec<WrittenCommand>> {
    let mut commands = Vec::new();

    for source in config
        .files
        .iter()
        .filter(|file| file.scope == AgentScope::User)
    {
        for keys in [SECTION, NESTED_SECTION] {
            let table = ServerTable {
                shape: CommandShape::OneList,
                ..ServerTable::of_user(&source.file, keys)
            };
            commands.extend(table.read(scan)?);
        }
    }
    Ok(commands)
}
