//! An agent saves its file while plugdeck changes it, or undoes a change.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::*;
use crate::base::disk::Access;
use crate::base::document::Document;

fn is_staging(home: &HistoryHome) -> bool {
    home.entries() > 1
}

/// Adds a key at the start, in a way that needs no parser.
fn with_agents_key(syntax: Syntax, text: &str) -> String {
    match syntax {
        Syntax::Toml => format!("agent = 1\n{text}"),
        Syntax::Json | Syntax::Jsonc => text.replacen('{', "{\"agent\": 1,", 1),
    }
}

#[test]
fn a_save_without_a_lock_is_never_lost() {
    let mut rng = Rng::with_seed(1);
    let mut both_landed = 0;

    for round in 0..48 {
        let syntax = [Syntax::Json, Syntax::Jsonc, Syntax::Toml][round % 3];
        let is_in_place = round % 2 == 0;
        let is_undo = round % 4 < 2;

        let home = HistoryHome::new();
        let original = if syntax == Syntax::Toml {
            "a = 1\n"
        } else {
            "{\"a\": 1}"
        };
        let file = AgentFile {
            syntax,
            ..home.file("file", original)
        };
        if is_undo {
            home.switch_off(&file, "a").unwrap();
        }

        let saved = with_agents_key(syntax, &text(&file));
        let staged =
            disk::stage(&home.host.state_dir, saved.as_bytes(), Access::OwnerOnly).unwrap();

        thread::scope(|scope| {
            let plugdeck = scope.spawn(|| {
                if is_undo {
                    home.undo();
                } else {
                    home.switch_off(&file, "a").unwrap();
                }
            });
            while !is_staging(&home) && !plugdeck.is_finished() {
                thread::yield_now();
            }

            // Spreads the saves over the steps of the write.
            let moment = Instant::now() + Duration::from_micros(1 << rng.u32(..13));
            while Instant::now() < moment {}

            if is_in_place {
                fs::write(&file.path, &saved).unwrap();
            } else {
                staged.persist(&file.path).unwrap();
            }
        });

        let root = Document::read_as(&file.path, syntax).unwrap().root;
        assert!(
            root.get("agent").is_some() && root.get("a").is_some(),
            "round {round}"
        );
        assert!(!is_staging(&home), "round {round}");

        // A save that came after the write has replaced it, as it would anyone's.
        both_landed += usize::from(root.get("on").is_some() != is_undo);
    }

    assert!(both_landed > 0, "no save met a write");
}

#[test]
fn with_the_agents_lock_nobody_loses_anything() {
    for has_folder in [true, false] {
        let home = HistoryHome::new();
        let lock = home.host.home.join("file.lock");
        let mut file = home.file("file", r#"{"saves": 0}"#);
        file.lock = if has_folder {
            AgentLock::Folder(lock.clone())
        } else {
            AgentLock::File(lock.clone())
        };
        let is_over = AtomicBool::new(false);

        let save = || {
            let mut settings: Value = serde_json::from_str(&text(&file)).unwrap();
            settings["saves"] = (settings["saves"].as_u64().unwrap() + 1).into();
            disk::replace(&file.path, settings.to_string().as_bytes(), Access::Usual).unwrap();
        };
        let agent = || {
            let mut saves = 0;
            while !is_over.load(Ordering::Relaxed) {
                if !has_folder {
                    let _held = disk::lock(&lock).unwrap();
                    save();
                    saves += 1;
                } else if fs::create_dir(&lock).is_ok() {
                    save();
                    saves += 1;
                    fs::remove_dir(&lock).unwrap();
                }

                // The agent's own pace, which leaves the lock free at times.
                thread::sleep(Duration::from_millis(2));
            }
            saves
        };

        let saves = thread::scope(|scope| {
            let agent = scope.spawn(agent);
            let (home, file) = (&home, &file);
            let plugdecks = ["a", "b", "c", "d", "e", "f"]
                .map(|name| scope.spawn(move || home.switch_off(file, name).unwrap()));

            let outcomes = plugdecks.map(|plugdeck| plugdeck.join());
            is_over.store(true, Ordering::Relaxed);
            assert!(outcomes.iter().all(Result::is_ok));
            agent.join().unwrap()
        });

        let settings = || serde_json::from_str::<Value>(&text(&file)).unwrap();
        assert!(saves > 0);
        assert_eq!(settings()["on"].as_object().unwrap().len(), 6);

        while undo(&home.host).unwrap().is_some() {}
        assert_eq!(settings(), json!({ "saves": saves }));
    }
}
