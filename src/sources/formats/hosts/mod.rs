//! The reader that Claude, Codex, Cursor and Copilot share.
//!
//! Their formats differ in little but where the manifest lies. A [`HostFormat`] holds the
//! differences.

pub mod paths;
pub mod servers;

use super::folder::Folder;
use super::reader::{FormatReader, ManifestMetadata, ParsedPlugin, ServersLocation};
use super::skills::{self, SkillRules};
use super::{HOSTS, Placement, standard};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::document::{Document, Report};
use crate::model::plugin::{PluginFormat, Skill};

pub const READER: FormatReader = FormatReader {
    has_manifest: |folder| manifests_in(folder).next().is_some(),
    read,
    servers_location: ServersLocation::Manifest,
};

/// What sets one host's format apart from the others.
pub struct HostFormat {
    pub format: PluginFormat,

    /// Where the manifest may lie, in order of precedence.
    pub manifest_paths: &'static [&'static str],

    /// Whether a manifest without a `name` is invalid.
    pub requires_name: bool,

    /// Whether the skill folders that a manifest names add to `skills/`, and do not replace it.
    pub always_reads_default_skills: bool,
}

/// A part of a plugin that a host runs and plugdeck only names.
struct PartNotRun {
    label: &'static str,
    manifest_key: &'static str,

    /// Where a host finds the part when the manifest does not name it.
    default_paths: &'static [&'static str],
}

const PARTS_NOT_RUN: &[PartNotRun] = &[
    PartNotRun {
        label: "hooks",
        manifest_key: "hooks",
        default_paths: &["hooks", "hooks.json"],
    },
    PartNotRun {
        label: "commands",
        manifest_key: "commands",
        default_paths: &["commands"],
    },
    PartNotRun {
        label: "agents",
        manifest_key: "agents",
        default_paths: &["agents"],
    },
    PartNotRun {
        label: "rules",
        manifest_key: "rules",
        default_paths: &["rules"],
    },
    PartNotRun {
        label: "apps",
        manifest_key: "apps",
        default_paths: &[".app.json"],
    },
    PartNotRun {
        label: "LSP servers",
        manifest_key: "lspServers",
        default_paths: &[".lsp.json", "lsp.json"],
    },
    PartNotRun {
        label: "output styles",
        manifest_key: "outputStyles",
        default_paths: &["output-styles"],
    },
];

/// One of the hosts' manifests, with the servers that it declares.
struct ManifestCandidate {
    host: &'static HostFormat,

    /// `None` when the manifest is invalid.
    manifest: Option<Document>,

    parsed: ParsedPlugin,
}

impl ManifestCandidate {
    fn has_servers(&self) -> bool {
        !self.parsed.entries.is_empty()
    }

    fn is_valid(&self) -> bool {
        self.manifest.is_some()
    }
}

/// The paths of the hosts' manifests that the folder has, in order of precedence.
pub fn manifests_in(folder: &Folder) -> impl Iterator<Item = &'static str> {
    HOSTS
        .iter()
        .flat_map(|host| host.manifest_paths)
        .copied()
        .filter(|path| folder.has(path))
}

pub fn has_manifest_in_subfolder(folder: &Folder) -> bool {
    manifests_in(folder).any(|path| path.contains('/'))
}

fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let mut candidates = read_candidates(folder, placement);
    let ManifestCandidate {
        host,
        manifest,
        mut parsed,
    } = take_best(&mut candidates)?;

    for passed_over in candidates {
        inherit_errors(&mut parsed, passed_over.parsed.diagnostics);
    }

    if let Some(manifest) = manifest {
        parsed.metadata = Some(ManifestMetadata::from_json(&manifest));
        parsed.skills = read_skills(folder, &manifest, host, &mut parsed.diagnostics);
        parsed.not_run = find_parts_not_run(folder, &manifest);
    }
    Some(parsed)
}

/// Reads the folder's manifests in order of precedence, up to the first that declares servers.
fn read_candidates(folder: &Folder, placement: Placement<'_>) -> Vec<ManifestCandidate> {
    let mut candidates = Vec::new();

    for host in HOSTS {
        for path in host.manifest_paths {
            if !folder.has(path) {
                continue;
            }

            let candidate = read_candidate(folder, host, path, placement);
            let has_servers = candidate.has_servers();
            candidates.push(candidate);
            if has_servers {
                return candidates;
            }
        }
    }
    candidates
}

fn read_candidate(
    folder: &Folder,
    host: &'static HostFormat,
    path: &'static str,
    placement: Placement<'_>,
) -> ManifestCandidate {
    let mut parsed = ParsedPlugin::new(host.format, path);
    let manifest = read_valid_manifest(folder, host, path, &mut parsed.diagnostics);
    if let Some(manifest) = &manifest {
        parsed.entries = servers::read(folder, manifest, placement, &mut parsed.diagnostics);
    }

    ManifestCandidate {
        host,
        manifest,
        parsed,
    }
}

fn read_valid_manifest(
    folder: &Folder,
    host: &HostFormat,
    path: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Document> {
    let manifest = folder.document_or_report(path, diagnostics)?;

    // A root `plugin.json` is a host's only when it has no `$schema`.
    if path == standard::MANIFEST && manifest.root.get("$schema").is_some() {
        return None;
    }

    let mut report = Report::new(&manifest, diagnostics);
    let root = report.root()?;
    if host.requires_name {
        let name = report.required(root, "name", "add a `name` such as \"my-plugin\"")?;
        report.string(name)?;
    }
    Some(manifest)
}

/// Removes the first candidate that declares servers, else the first valid one, else the first.
fn take_best(candidates: &mut Vec<ManifestCandidate>) -> Option<ManifestCandidate> {
    if candidates.is_empty() {
        return None;
    }

    let with_servers = candidates.iter().position(ManifestCandidate::has_servers);
    let valid = candidates.iter().position(ManifestCandidate::is_valid);
    let index = with_servers.or(valid).unwrap_or(0);
    Some(candidates.remove(index))
}

/// Keeps the errors of a manifest that was passed over, since its author still has to fix them.
fn inherit_errors(chosen: &mut ParsedPlugin, passed_over: Vec<Diagnostic>) {
    for mut error in passed_over.into_iter().filter(Diagnostic::is_error) {
        let is_known = chosen
            .diagnostics
            .iter()
            .any(|known| is_same_problem(known, &error));

        if !is_known {
            error.help += &format!("; meanwhile {} is read instead", chosen.manifest_path);
            chosen.diagnostics.push(error);
        }
    }
}

fn is_same_problem(left: &Diagnostic, right: &Diagnostic) -> bool {
    left.file == right.file
        && left.line == right.line
        && left.column == right.column
        && left.code == right.code
}

fn read_skills(
    folder: &Folder,
    manifest: &Document,
    host: &HostFormat,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let mut report = Report::resume(manifest, diagnostics);
    let mut locations: Vec<_> = paths::one_or_many(manifest, "skills")
        .iter()
        .filter_map(|node| paths::read(folder, &mut report, node, Severity::Warning))
        .collect();
    if host.always_reads_default_skills || locations.is_empty() {
        locations.push(skills::DEFAULT_FOLDER.to_owned());
    }
    locations.sort();
    locations.dedup();

    let mut all_skills = Vec::new();
    for location in &locations {
        let found = skills::discover(folder, location, SkillRules::Lenient, diagnostics);
        all_skills.extend(found);
    }
    all_skills.sort_by(|left, right| left.name.cmp(&right.name));
    all_skills.dedup_by(|left, right| left.name == right.name);
    all_skills
}

fn find_parts_not_run(folder: &Folder, manifest: &Document) -> Vec<String> {
    let mut labels = Vec::new();
    for part in PARTS_NOT_RUN {
        let is_declared = manifest.root.get(part.manifest_key).is_some();
        if is_declared || part.default_paths.iter().any(|path| folder.has(path)) {
            labels.push(part.label.to_owned());
        }
    }
    labels
}
