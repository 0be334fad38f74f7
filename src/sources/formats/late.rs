//! The formats that count only where no plugin's manifest gives a server.
//!
//! One repository often has files for several of them, beside a `package.json` for its code.

use super::folder::Folder;
use super::hosts::{self, HostFormat, ServersRule, SkillLayout};
use super::reader::{ManifestMetadata, ParsedPlugin};
use super::{ENTRY_FILE, Placement, bundle, gemini, kiro, registry, vellum};
use crate::base::diagnostic::Diagnostic;
use crate::base::document;
use crate::model::plugin::{PluginFormat, SKILL_FILE};

type LateReader = fn(&Folder, Placement<'_>) -> Option<ParsedPlugin>;

/// In order of precedence.
const READERS: [LateReader; 6] = [
    gemini::read,
    kiro::read,
    |folder, placement| bundle::is_built(folder).then(|| bundle::read(folder, placement))?,
    registry::read,
    bundle::read,
    read_broken,
];

/// A manifest whose name other files have too, and the words by which it is known when it is broken.
struct CommonName {
    format: PluginFormat,
    file: &'static str,
    marks: &'static [&'static str],
}

const COMMON_NAMES: [CommonName; 2] = [
    CommonName {
        format: PluginFormat::Mcpb,
        file: bundle::MANIFEST,
        marks: &["mcp_config", "entry_point"],
    },
    CommonName {
        format: PluginFormat::Registry,
        file: registry::MANIFEST,
        marks: &["registryType", "modelcontextprotocol", "\"remotes\""],
    },
];

/// Where all of these formats have their skills.
const SKILLS: HostFormat = HostFormat {
    format: PluginFormat::Skills,
    manifest_paths: &[],
    requires_name: false,
    servers_rule: ServersRule::ManifestWins,
    always_reads_default_skills: true,
    skill_layout: SkillLayout::Grouped,
    reads_root_skill: true,
    entry_may_add: &[],
};

pub fn has_manifest(folder: &Folder) -> bool {
    folder.has(gemini::MANIFEST)
        || folder.has(kiro::MANIFEST)
        || bundle::manifest(folder).is_some()
        || registry::manifest(folder).is_some()
        || broken_manifest(folder).is_some()
}

/// `earlier` is what the other formats make of the folder. Returns the one that counts.
pub fn choose(
    folder: &Folder,
    placement: Placement<'_>,
    earlier: Option<ParsedPlugin>,
) -> Option<ParsedPlugin> {
    let Some(earlier) = earlier else {
        return read(folder, placement).or_else(|| read_skills_alone(folder, placement));
    };
    if !may_give_way(folder, placement, &earlier) {
        return Some(earlier);
    }

    let is_any_package = earlier.format == PluginFormat::Vellum;
    match read(folder, placement) {
        Some(late) if is_any_package && (late.metadata.is_some() || earlier.skills.is_empty()) => {
            Some(late)
        }

        // A `server.json` beside a plugin's manifest describes a server, and not that plugin.
        Some(mut late) if has_server(&late) && !is_only_described(folder, &late) => {
            let has_skill = |name: &String| late.skills.iter().any(|it| it.name == *name);
            let mut others = earlier.skills;
            others.retain(|skill| !has_skill(&skill.name));
            late.skills.extend(others);
            Some(late)
        }
        None if is_any_package && earlier.skills.is_empty() => {
            read_skills_alone(folder, placement).or(Some(earlier))
        }
        _ => Some(earlier),
    }
}

/// An error may be why it has no servers, and another format must not hide that.
fn may_give_way(folder: &Folder, placement: Placement<'_>, earlier: &ParsedPlugin) -> bool {
    let is_sound = !earlier.diagnostics.iter().any(Diagnostic::is_error);
    if !is_sound || !earlier.entries.is_empty() || folder.has(ENTRY_FILE) {
        return false;
    }

    let is_vellums = || placement.in_vellum_workspace || vellum::is_meant_for_vellum(folder);
    earlier.format != PluginFormat::Vellum || !is_vellums()
}

fn is_only_described(folder: &Folder, late: &ParsedPlugin) -> bool {
    match late.format {
        PluginFormat::Registry => true,
        PluginFormat::Mcpb => !bundle::is_built(folder),
        _ => false,
    }
}

fn has_server(parsed: &ParsedPlugin) -> bool {
    parsed.entries.iter().any(|entry| entry.spec.is_ok())
}

/// The first that has a server, or else the first.
fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let mut best = None;
    for parsed in READERS.iter().filter_map(|read| read(folder, placement)) {
        if has_server(&parsed) {
            best = Some(parsed);
            break;
        }
        best.get_or_insert(parsed);
    }

    let mut best = best?;
    best.skills = hosts::read_default_skills(folder, &SKILLS, placement, &mut best.diagnostics);
    Some(best)
}

fn read_broken(folder: &Folder, _: Placement<'_>) -> Option<ParsedPlugin> {
    broken_manifest(folder)
}

fn broken_manifest(folder: &Folder) -> Option<ParsedPlugin> {
    COMMON_NAMES.iter().find_map(
        |CommonName {
             format,
             file,
             marks,
         }| {
            let error = folder.document(file)?.err()?;
            let path = folder.contained_path(file).ok()?;
            let text = document::read_text_lossy(&path, document::MAX_BYTES).ok()?;

            let mut parsed = ParsedPlugin::new(*format, file);
            parsed.diagnostics.push(*error);
            marks
                .iter()
                .any(|mark| text.contains(mark))
                .then_some(parsed)
        },
    )
}

/// The `skills` format, which has no manifest.
pub fn read_skills_alone(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let mut parsed = ParsedPlugin::new(PluginFormat::Skills, SKILL_FILE);
    parsed.skills = hosts::read_default_skills(folder, &SKILLS, placement, &mut parsed.diagnostics);

    let first = parsed.skills.first()?;
    let is_alone = parsed.skills.len() == 1;
    let is_at_root = first.file.parent() == Some(&folder.path);
    parsed.metadata = Some(ManifestMetadata {
        name: (is_at_root && first.name != placement.name).then(|| first.name.clone()),
        version: None,
        description: is_alone.then(|| first.description.clone()),
        starts_disabled: false,
    });
    Some(parsed)
}
