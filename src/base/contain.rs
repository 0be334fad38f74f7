//! Whether a path stays inside a folder once links are resolved.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: u32 = 40;

/// `path` with its links resolved, if that lies inside `boundary`. Neither has to exist yet.
pub fn resolve_within(path: &Path, boundary: &Path) -> Option<PathBuf> {
    let boundary = resolve(boundary)?;
    resolve(path).filter(|resolved| resolved.starts_with(boundary))
}

/// Like `canonicalize`, but a missing tail is kept and a dangling link is still followed.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path)
        .ok()
        .or_else(|| follow(PathBuf::new(), path, &mut 0))
}

fn follow(mut resolved: PathBuf, rest: &Path, links: &mut u32) -> Option<PathBuf> {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Normal(name) => match resolved.join(name).read_link() {
                Ok(_) if *links == MAX_LINKS => return None,
                Ok(target) => {
                    *links += 1;
                    resolved = follow(resolved, &target, links)?;
                }
                Err(_) => resolved.push(name),
            },
            root => resolved.push(root),
        }
    }
    Some(resolved)
}
