//! The reader that Claude, Codex, Cursor and Copilot share.
//!
//! Their formats differ in little but where the manifest lies. A [`HostFormat`] holds the
//! differences.

mod declarations;
pub mod paths;
pub mod servers;
mod skills;

use std::path::Path;

use self::declarations::{Declarations, KeptEntry};
use super::folder::Folder;
use super::reader::{FormatReader, ManifestMetadata, ParsedPlugin, ServersLocation};
use super::{HOSTS, Placement, standard};
use crate::base::diagnostic::Diagnostic;
use crate::base::document::{Document, Node, Report};
use crate::model::plugin::{PluginFormat, Skill};

pub use declarations::ENTRY_FILE;
pub use servers::ServersRule;
pub use skills::SkillLayout;

pub const READER: FormatReader = FormatReader {
    has_manifest: |folder| folder.has(ENTRY_FILE) || manifests_in(folder).next().is_some(),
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

    pub servers_rule: ServersRule,

    /// Whether the skill folders that a manifest names add to `skills/`, and do not replace it.
    pub always_reads_default_skills: bool,

    pub skill_layout: SkillLayout,

    /// Whether a `SKILL.md` at the root is the skill of a plugin that has no others.
    pub reads_root_skill: bool,

    /// The keys of a marketplace's entry that count although the plugin has a manifest.
    pub entry_may_add: &'static [&'static str],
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

    /// See [`servers::HostServers::are_declared`].
    declares_servers: bool,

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

/// Whether the folder is a host's whole plugin without the `plugin.json` at its root.
pub fn has_own_layout(folder: &Folder) -> bool {
    let has_servers_file = folder.has(servers::DOT_MCP_JSON);
    folder.has(ENTRY_FILE) || (has_servers_file && has_manifest_in_subfolder(folder))
}

/// Whether a manifest's key declares a part of the plugin, and does not just describe it.
pub fn names_a_part(key: &str) -> bool {
    matches!(key, "mcpServers" | "skills")
        || PARTS_NOT_RUN.iter().any(|part| part.manifest_key == key)
}

/// Whether a host would find a part in the folder with no manifest to name it.
pub fn has_host_parts(path: &Path) -> bool {
    let not_run = PARTS_NOT_RUN.iter().flat_map(|part| part.default_paths);
    let mut default_paths = not_run
        .chain(servers::DEFAULT_FILES)
        .chain(skills::DEFAULT_PATHS);
    default_paths.any(|relative| path.join(relative).exists())
}

/// The parts that a marketplace's entry may add to a manifest of this format.
pub fn entry_may_add(format: PluginFormat) -> &'static [&'static str] {
    let host = HOSTS.iter().find(|host| host.format == format);
    host.map_or(&[], |host| host.entry_may_add)
}

fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let mut entry_problems = Vec::new();
    let entry = KeptEntry::read(folder, &mut entry_problems);

    let mut candidates = read_candidates(folder, entry.as_ref(), placement);
    let mut best = take_best(&mut candidates)?;

    best.parsed.diagnostics.extend(entry_problems);
    for passed_over in candidates {
        inherit_errors(&mut best.parsed, passed_over.parsed.diagnostics);
    }
    Some(read_remaining_parts(
        folder,
        best,
        entry.as_ref(),
        placement,
    ))
}

/// `None` if the folder has no manifest of this host.
pub fn read_by_manifest(
    folder: &Folder,
    host: &'static HostFormat,
    placement: Placement<'_>,
) -> Option<ParsedPlugin> {
    let path = host.manifest_paths.iter().find(|path| folder.has(path))?;
    let candidate = read_candidate(folder, host, path, None, placement);
    Some(read_remaining_parts(folder, candidate, None, placement))
}

/// The parts in their usual places, as a host finds them when a marketplace's entry is all it has.
pub fn read_without_manifest(
    folder: &Folder,
    host: &'static HostFormat,
    placement: Placement<'_>,
) -> Option<ParsedPlugin> {
    let path = host.manifest_paths.first()?;
    let blank = Document::parse(&folder.path.join(path), "{}".to_owned()).ok()?;

    let parsed = ParsedPlugin::new(host.format, path);
    let candidate = read_servers(folder, host, Some(blank), parsed, None, placement);
    Some(read_remaining_parts(folder, candidate, None, placement))
}

/// The skills that this host would find with no manifest to name them.
pub fn read_default_skills(
    folder: &Folder,
    host: &'static HostFormat,
    placement: Placement<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let Ok(blank) = Document::parse(&folder.path, "{}".to_owned()) else {
        return Vec::new();
    };
    let declarations = Declarations::new(host, &blank, None);
    skills::read(folder, declarations, placement, diagnostics)
}

/// With its `entry` in a marketplace, which adds to the manifest, or stands for a missing one.
pub fn read_listed(
    folder: &Folder,
    host: &'static HostFormat,
    marketplace: &Document,
    entry: &Node,
    placement: Placement<'_>,
) -> Option<ParsedPlugin> {
    let Some(path) = host.manifest_paths.iter().find(|path| folder.has(path)) else {
        let manifest = marketplace.narrow_to(entry, |_| true);
        let parsed = ParsedPlugin::new(host.format, host.manifest_paths.first()?);
        let candidate = read_servers(folder, host, Some(manifest), parsed, None, placement);
        return Some(read_remaining_parts(folder, candidate, None, placement));
    };

    let counts = |key: &str| key == "source" || host.entry_may_add.contains(&key);
    let document = marketplace.narrow_to(entry, counts);
    let entry = KeptEntry { host, document };

    let candidate = read_candidate(folder, host, path, Some(&entry), placement);
    Some(read_remaining_parts(
        folder,
        candidate,
        Some(&entry),
        placement,
    ))
}

fn read_remaining_parts(
    folder: &Folder,
    candidate: ManifestCandidate,
    entry: Option<&KeptEntry>,
    placement: Placement<'_>,
) -> ParsedPlugin {
    let mut parsed = candidate.parsed;
    if let Some(manifest) = candidate.manifest {
        let declarations = Declarations::new(candidate.host, &manifest, entry);
        parsed.metadata = Some(ManifestMetadata::from_json(&manifest));
        parsed.skills = skills::read(folder, declarations, placement, &mut parsed.diagnostics);
        parsed.not_run = find_parts_not_run(folder, &manifest);
    }
    parsed
}

/// Reads the folder's manifests in order of precedence, up to the first that declares servers.
fn read_candidates(
    folder: &Folder,
    entry: Option<&KeptEntry>,
    placement: Placement<'_>,
) -> Vec<ManifestCandidate> {
    if let Some(entry) = entry.filter(|entry| entry.stands_for_manifest(folder)) {
        return vec![read_candidate(
            folder, entry.host, ENTRY_FILE, None, placement,
        )];
    }

    let mut candidates = Vec::new();
    for host in HOSTS {
        for path in host.manifest_paths {
            if !folder.has(path) {
                continue;
            }

            let candidate = read_candidate(folder, host, path, entry, placement);
            let declares_servers = candidate.declares_servers;
            candidates.push(candidate);
            if declares_servers {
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
    entry: Option<&KeptEntry>,
    placement: Placement<'_>,
) -> ManifestCandidate {
    let mut parsed = ParsedPlugin::new(host.format, path);
    let manifest = read_valid_manifest(folder, host, path, &mut parsed.diagnostics);
    read_servers(folder, host, manifest, parsed, entry, placement)
}

fn read_servers(
    folder: &Folder,
    host: &'static HostFormat,
    manifest: Option<Document>,
    mut parsed: ParsedPlugin,
    entry: Option<&KeptEntry>,
    placement: Placement<'_>,
) -> ManifestCandidate {
    let mut declares_servers = false;
    if let Some(manifest) = &manifest {
        let declarations = Declarations::new(host, manifest, entry);
        let servers = servers::read(folder, declarations, placement, &mut parsed.diagnostics);
        parsed.entries = servers.entries;
        parsed.settings = servers.settings;
        declares_servers = servers.are_declared;
    }

    ManifestCandidate {
        host,
        manifest,
        declares_servers,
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

/// Removes the first candidate that declares servers, else the first that has some, else the first
/// valid one, else the first.
fn take_best(candidates: &mut Vec<ManifestCandidate>) -> Option<ManifestCandidate> {
    if candidates.is_empty() {
        return None;
    }

    let declaring = candidates
        .iter()
        .position(|candidate| candidate.declares_servers);
    let with_servers = candidates.iter().position(ManifestCandidate::has_servers);
    let valid = candidates.iter().position(ManifestCandidate::is_valid);
    let index = declaring.or(with_servers).or(valid).unwrap_or(0);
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
