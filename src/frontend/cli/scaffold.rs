//! `new`.

use super::{CommandResult, Verdict, output};
use crate::frontend::args::NewArgs;
use crate::ops::scaffold;

pub async fn new_plugin(args: NewArgs) -> CommandResult {
    let folder = scaffold::new_plugin(args.folder, args.language).await?;

    let folder = folder.to_string_lossy();
    output::say(&format!(
        "wrote {folder}, with a skill and a server. To try it as you write:\n  \
         plugdeck install {} --link --watch",
        shell_words::quote(&folder)
    ));
    Ok(Verdict::Well)
}
