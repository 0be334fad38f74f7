//! Changes and undoes real files, beside other writers.

mod racing;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::thread;
use std::time::SystemTime;

use fastrand::Rng;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::base::disk;
use crate::base::document::Syntax;
use crate::base::document::change::KeyPath;
use crate::base::document::draft::tests::untidy::{UntidyDocument, any_change};
use crate::sources::agents::file::AgentLock;

struct HistoryHome {
    host: Host,
    _folder: TempDir,
}

impl HistoryHome {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let host = Host {
            home: folder.path().join("home"),
            state_dir: folder.path().join("state"),
            ..Host::default()
        };
        fs::create_dir(&host.home).unwrap();
        Self {
            host,
            _folder: folder,
        }
    }

    fn missing(&self, name: &str) -> AgentFile {
        AgentFile::new(self.host.home.join(name), Syntax::Jsonc)
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> AgentFile {
        let file = self.missing(name);
        fs::write(&file.path, content).unwrap();
        file
    }

    fn switch_off(&self, file: &AgentFile, name: &str) -> anyhow::Result<Applied> {
        apply(&self.host, name, &[off(file, name)])
    }

    fn undo(&self) -> Undone {
        undo(&self.host).unwrap().unwrap()
    }

    fn summaries(&self) -> Vec<String> {
        let changes = list(&self.host).unwrap().into_iter();
        changes.map(|change| change.summary).collect()
    }

    fn entries(&self) -> usize {
        fs::read_dir(&self.host.home).unwrap().count()
    }
}

fn off(file: &AgentFile, name: &str) -> FileChange {
    file.change(KeyChange::Set(KeyPath::new(&["on", name]), json!(false)))
}

fn text(file: &AgentFile) -> String {
    fs::read_to_string(&file.path).unwrap()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn undoing_any_changes_in_a_row_gives_each_versions_bytes() {
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let syntax = [Syntax::Json, Syntax::Jsonc, Syntax::Toml][seed as usize % 3];
        let document = UntidyDocument::new(syntax, &mut rng);
        let marked = format!("\u{feff}{}", document.text);
        let content = match seed % 4 {
            0 => marked.into_bytes(),
            1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => document.text.clone().into_bytes(),
        };

        let home = HistoryHome::new();
        let file = AgentFile {
            syntax,
            ..home.file("file", content)
        };
        let first = file.change(any_change(&document.value, &mut rng));

        let mut versions = Vec::new();
        for changes in [vec![first, off(&file, "a")], vec![off(&file, "b")]] {
            versions.push(fs::read(&file.path).unwrap());
            assert_eq!(apply(&home.host, "", &changes).unwrap().files.len(), 1);
        }

        for version in versions.into_iter().rev() {
            assert_ne!(fs::read(&file.path).unwrap(), version);
            assert!(home.undo().is_exact);
            assert_eq!(fs::read(&file.path).unwrap(), version, "seed {seed}");
        }
        assert_eq!(undo(&home.host).unwrap(), None);
    }
}

#[test]
fn new_files_are_private_unless_shared_and_undo_removes_them_with_their_folders() {
    let home = HistoryHome::new();
    let project = home.host.home.join("project");
    fs::create_dir_all(project.join(".git")).unwrap();
    let usual_mode = mode(&home.file("usual", "").path);

    let mut own = home.missing(".agent/deep/settings.json");
    own.lock = AgentLock::File(own.path.with_extension("lock"));
    let shared = home.missing("project/.agent/settings.json");
    let local = home.missing("project/.agent/settings.local.json");
    apply(
        &home.host,
        "a",
        &[&own, &shared, &local].map(|file| off(file, "a")),
    )
    .unwrap();
    home.switch_off(&own, "b").unwrap();

    let modes = [&own, &shared, &local].map(|file| mode(&file.path));
    assert_eq!(modes, [0o600, usual_mode, 0o600]);
    let history = home.host.state_dir.join("history");
    assert_eq!(
        [mode(&history), mode(&history.join("1.json"))],
        [0o700, 0o600]
    );
    assert_eq!(home.summaries(), ["b", "a"]);

    assert!(home.undo().is_exact && home.undo().is_exact);
    assert_eq!(
        (home.entries(), fs::read_dir(project).unwrap().count()),
        (2, 1)
    );
}

#[test]
fn a_link_and_a_mode_stay_and_no_other_key_is_stored() {
    let home = HistoryHome::new();
    let target = home.file("dotfile", r#"{"token": "planted"}"#);
    fs::set_permissions(&target.path, Permissions::from_mode(0o640)).unwrap();
    let link = home.missing("link");
    symlink("dotfile", &link.path).unwrap();

    home.switch_off(&link, "mine").unwrap();

    assert_eq!(
        text(&target),
        r#"{"token": "planted", "on": {"mine": false}}"#
    );
    assert_eq!(
        (mode(&target.path), link.path.is_symlink(), home.entries()),
        (0o640, true, 2)
    );
    let record = fs::read_to_string(home.host.state_dir.join("history/1.json")).unwrap();
    assert!(record.contains("mine") && !record.contains("planted"));

    assert!(home.switch_off(&link, "mine").unwrap().files.is_empty());
    assert_eq!(home.summaries(), ["mine"]);
}

#[test]
fn when_a_later_file_fails_the_earlier_ones_are_put_back() {
    let home = HistoryHome::new();
    let first = home.file("first", "{ }");
    let new = home.missing("folder/new");
    let broken = home.file("broken", "{");
    let protected = home.file("protected", "{}");
    fs::set_permissions(&protected.path, Permissions::from_mode(0o444)).unwrap();

    for (last, cause) in [(&broken, "ends before"), (&protected, "is read-only")] {
        let changes = [&first, &new, last].map(|file| off(file, "a"));

        let error = apply(&home.host, "a", &changes).unwrap_err().to_string();

        assert!(error.contains(cause), "{error}");
        assert_eq!([&first, &broken, &protected].map(text), ["{ }", "{", "{}"]);
        assert_eq!((home.entries(), home.summaries().len()), (3, 0));
    }
}

#[test]
fn after_another_writer_undo_takes_back_only_the_key() {
    let home = HistoryHome::new();
    let file = home.file("file", r#"{"l": ["a", "b", "c"]}"#);
    let removal = file.change(KeyChange::RemoveItem(KeyPath::new(&["l"]), json!("b")));
    apply(&home.host, "both", &[removal, off(&file, "a")]).unwrap();

    home.file("file", "{");
    assert!(undo(&home.host).is_err());
    home.file("file", r#"{"on":{"a":false},"new":1,"l":["a","c","d"]}"#);

    assert!(!home.undo().is_exact);
    assert_eq!(text(&file), r#"{"new":1,"l":["a","b","c","d"]}"#);
}

#[test]
fn a_key_that_was_changed_again_stays_and_the_history_goes_on() {
    let home = HistoryHome::new();
    let file = home.file("file", "{}");
    home.switch_off(&file, "a").unwrap();
    apply(&home.host, "b and c", &[off(&file, "b"), off(&file, "c")]).unwrap();
    home.file("file", r#"{"on":{"a":false,"b":true,"c":false}}"#);

    let error = undo(&home.host).unwrap_err().to_string();

    assert!(
        error.contains("stays as it is: `on.b` in ~/file. The earlier text is in "),
        "{error}"
    );
    assert_eq!(text(&file), r#"{"on":{"a":false,"b":true}}"#);
    assert_eq!(home.undo().change.summary, "a");
    assert_eq!(text(&file), r#"{"on":{"b":true}}"#);
}

#[test]
fn a_write_waits_for_the_agents_lock_and_breaks_a_stale_one() {
    let home = HistoryHome::new();
    let folder = home.host.home.join("folder.lock");
    let flocked = home.host.home.join("file.lock");
    let history = home.host.state_dir.join("history/lock");

    for lock in [
        AgentLock::Folder(folder.clone()),
        AgentLock::File(flocked.clone()),
    ] {
        let file = AgentFile {
            lock,
            ..home.file("file", "{}")
        };
        fs::create_dir_all(&folder).unwrap();
        let held = disk::lock(&flocked).unwrap();

        thread::scope(|scope| {
            let writer = scope.spawn(|| home.switch_off(&file, "a").unwrap());

            // A whole write elsewhere takes as long as this one would, once it has begun.
            while !File::open(&history).is_ok_and(|lock| lock.try_lock().is_err()) {
                thread::yield_now();
            }
            let other = HistoryHome::new();
            other.switch_off(&other.missing("file"), "a").unwrap();
            assert!(!writer.is_finished());

            home.file("file", r#"{"agent":1}"#);
            drop(held);
            File::open(&folder)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
        });

        assert_eq!(text(&file), r#"{"agent":1,"on":{"a":false}}"#);
        assert_eq!(folder.exists(), matches!(file.lock, AgentLock::File(_)));
    }
}

#[test]
fn only_the_newest_changes_are_kept_and_a_newer_format_is_refused() {
    let home = HistoryHome::new();
    let file = home.file("file", "{}");
    let record = |number: usize| home.host.state_dir.join(format!("history/{number}.json"));
    home.switch_off(&file, "old").unwrap();
    for number in 2..=100 {
        fs::copy(record(1), record(number)).unwrap();
    }

    home.switch_off(&file, "new").unwrap();

    let summaries = home.summaries();
    assert_eq!(
        (summaries.len(), &*summaries[0], record(1).exists()),
        (100, "new", false)
    );

    fs::write(record(101), r#"{"version": 2}"#).unwrap();
    assert!(
        undo(&home.host)
            .unwrap_err()
            .to_string()
            .contains("newer plugdeck")
    );
}
