//! Reading a plugin's skill.

use std::path::PathBuf;

use super::{OpError, OpResult, blocking};
use crate::base::{contain, document};
use crate::model::plugin::Skill;

pub async fn read(plugin_folder: PathBuf, skill: Skill) -> OpResult<String> {
    blocking(move || {
        // A link may have changed since the scan.
        let Some(file) = contain::resolve_within(&skill.file, &plugin_folder) else {
            return Err(OpError::failed("its file now leads outside the plugin"));
        };

        document::read_text_lossy(&file, document::MAX_BYTES)
            .map_err(|problem| OpError::failed(problem.explain()))
    })
    .await
}
