//! The shape of `src`, as `docs/development.md` describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A folder may import those before it.
const LAYERS: [&str; 8] = [
    "base", "model", "sources", "plan", "runtime", "engine", "ops", "frontend",
];

/// A front end skips the layers in between.
const FRONT_END_IMPORTS: [&str; 4] = ["base", "model", "ops", "frontend"];

struct SourceFile {
    /// Relative to `src`.
    path: PathBuf,
    /// Without its comments.
    code: String,
}

impl SourceFile {
    /// `None` for `lib.rs` and `main.rs`.
    fn layer(&self) -> Option<&str> {
        let top = self.path.components().next()?.as_os_str().to_str()?;
        (!top.ends_with(".rs")).then_some(top)
    }

    /// The layers that it names. A path that climbs with `super` cannot leave its own unseen,
    /// because it too has to name the other layer.
    fn imported_layers(&self) -> BTreeSet<&'static str> {
        let is_named = |layer: &&str| {
            ["crate::", "super::"].iter().any(|root| {
                let mut mentions = self.code.split(root).skip(1);
                mentions.any(|rest| first_word(rest) == *layer && self.leaves_layer(root, layer))
            })
        };
        LAYERS.into_iter().filter(is_named).collect()
    }

    /// `super::model` in the screen is the screen's own `model`.
    fn leaves_layer(&self, root: &str, layer: &str) -> bool {
        let climbs_to_top = format!("{}{layer}", "super::".repeat(self.depth()));
        root == "crate::" || self.code.contains(&climbs_to_top)
    }

    /// How many modules lie between it and the crate's root, itself included.
    fn depth(&self) -> usize {
        self.path.components().count() - usize::from(self.path.ends_with("mod.rs"))
    }

    fn defined_types(&self) -> impl Iterator<Item = &str> {
        self.code.lines().filter_map(|line| {
            let declaration = line.split_once("pub").map_or(line, |(_, rest)| {
                rest.split_once(' ')
                    .map_or("", |(_, declaration)| declaration)
            });
            let (keyword, rest) = declaration.split_once(' ')?;
            ["struct", "enum", "trait", "type"]
                .contains(&keyword)
                .then(|| first_word(rest))
        })
    }
}

fn first_word(text: &str) -> &str {
    let is_boundary = |c: char| !c.is_alphanumeric() && c != '_';
    text.split(is_boundary).next().unwrap_or_default()
}

fn source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = Vec::new();

    let mut folders = vec![root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
                continue;
            }

            let text = fs::read_to_string(&path).unwrap();
            let lines: Vec<&str> = text
                .lines()
                .filter(|line| !line.trim().starts_with("//"))
                .collect();
            files.push(SourceFile {
                path: path.strip_prefix(&root).unwrap().to_owned(),
                code: lines.join("\n"),
            });
        }
    }
    files
}

/// The layers that the file imports and should not.
fn forbidden_imports(file: &SourceFile) -> Vec<&'static str> {
    let Some(layer) = file.layer() else {
        return Vec::new();
    };
    let allowed = match LAYERS.iter().position(|known| *known == layer) {
        _ if layer == "frontend" => &FRONT_END_IMPORTS[..],
        Some(index) => &LAYERS[..=index],
        None => panic!("{layer} is not one of the layers"),
    };

    let imported = file.imported_layers().into_iter();
    imported
        .filter(|imported| !allowed.contains(imported))
        .collect()
}

#[test]
fn imports_run_one_way() {
    let files = source_files();

    let found: BTreeSet<&str> = files.iter().filter_map(SourceFile::layer).collect();
    assert_eq!(found, BTreeSet::from(LAYERS));

    for file in &files {
        let path = file.path.display();
        assert_eq!(forbidden_imports(file), [""; 0], "in {path}");
        assert!(
            !file.code.contains("crate::{"),
            "{path} groups layers in one import, which hides them"
        );
    }
}

#[test]
fn an_import_in_the_wrong_direction_is_noticed() {
    let forbidden = |path: &str, code: &str| {
        forbidden_imports(&SourceFile {
            path: path.into(),
            code: code.to_owned(),
        })
    };

    assert_eq!(
        forbidden("model/tool.rs", "use crate::runtime::mcp;"),
        ["runtime"]
    );
    assert_eq!(
        forbidden("plan/mod.rs", "let x = super::engine::f();"),
        ["engine"]
    );
    assert_eq!(
        forbidden("frontend/tui/mod.rs", "use crate::sources;"),
        ["sources"]
    );
    assert_eq!(
        forbidden("engine/mod.rs", "use crate::runtime::mcp;"),
        [""; 0]
    );
}

#[test]
fn the_protocol_starts_no_process() {
    let files = source_files();
    let mut protocol = files
        .iter()
        .filter(|file| file.path.starts_with("runtime/mcp"))
        .peekable();
    assert!(protocol.peek().is_some());

    for file in protocol {
        for module in [
            "base::process",
            "tokio::process",
            "std::process",
            "runtime::launch",
        ] {
            assert!(
                !file.code.contains(module),
                "{} uses {module}",
                file.path.display()
            );
        }
    }
}

#[test]
fn no_two_types_share_a_name() {
    let files = source_files();

    // Each system has its own version of a few types, of which one is compiled.
    let mut homes: BTreeMap<&str, BTreeSet<&Path>> = BTreeMap::new();
    for file in files
        .iter()
        .filter(|file| !file.path.ends_with("windows.rs"))
    {
        for name in file.defined_types() {
            homes.entry(name).or_default().insert(&file.path);
        }
    }
    assert!(homes.contains_key("Snapshot") && homes.contains_key("Planner"));

    homes.retain(|_, paths| paths.len() > 1);
    assert_eq!(homes, BTreeMap::new());
}
