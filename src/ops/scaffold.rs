//! Starting a new plugin.

use std::path::{self, PathBuf};

use super::{OpError, OpResult, blocking};
use crate::sources::scaffold;

pub use crate::sources::scaffold::ServerLanguage;

/// Writes a plugin that is named after its folder. Returns the folder's whole path.
pub async fn new_plugin(folder: PathBuf, language: ServerLanguage) -> OpResult<PathBuf> {
    blocking(move || {
        let folder = path::absolute(folder).map_err(OpError::invalid)?;
        let name = scaffold::check(&folder).map_err(OpError::invalid)?;
        scaffold::write(&folder, name, language)?;
        Ok(folder)
    })
    .await
}
