//! Checks that a path stays inside a folder once its links are resolved.

use std::path::{Component, Path, PathBuf};

/// More links than this in one path are taken for a loop, as Linux does.
const MAX_LINKS: u32 = 40;

/// `path` with its links resolved, if that lies inside `boundary`. Neither has to exist yet.
pub fn resolve_within(path: &Path, boundary: &Path) -> Option<PathBuf> {
    let boundary = resolve(boundary)?;
    resolve(path).filter(|resolved| resolved.starts_with(boundary))
}

pub fn is_same_place(one: &Path, other: &Path) -> bool {
    let resolved = resolve(one);
    resolved.is_some() && resolved == resolve(other)
}

/// Like `canonicalize`, but missing components are kept and a dangling link is still followed.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    if let Ok(canonical) = dunce::canonicalize(path) {
        return Some(canonical);
    }

    let mut links_followed = 0;
    follow_links(PathBuf::new(), path, &mut links_followed)
}

/// Appends `rest` to `resolved`, one component at a time, replacing each link with its target.
fn follow_links(mut resolved: PathBuf, rest: &Path, links_followed: &mut u32) -> Option<PathBuf> {
    for component in rest.components() {
        match component {
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::Normal(name) => {
                let Ok(target) = resolved.join(name).read_link() else {
                    resolved.push(name);
                    continue;
                };
                if *links_followed == MAX_LINKS {
                    return None;
                }

                *links_followed += 1;
                resolved = follow_links(resolved, &target, links_followed)?;
            }
        }
    }

    Some(resolved)
}
