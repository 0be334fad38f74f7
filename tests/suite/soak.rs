//! A long random run that must end with every status right and nothing leaked. `docs/development.md` has the command.

#![cfg(target_os = "linux")]

use rustix::process::Signal;

use crate::support::{Sandbox, each, eventually, send_signal, wait_until};

const SERVERS: usize = 50;
const ROUNDS: usize = 10;
const STEPS_A_ROUND: usize = 200;

/// Open descriptors, and resident memory in KiB.
fn usage(pid: u32) -> (usize, usize) {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let resident = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap()
        .trim_end_matches("kB")
        .trim()
        .parse()
        .unwrap();
    (
        std::fs::read_dir(format!("/proc/{pid}/fd"))
            .unwrap()
            .count(),
        resident,
    )
}

/// The fixture processes that the sandbox's HOME marks as its own, by name and with their last argument.
fn processes(sandbox: &Sandbox) -> Vec<(String, String, i32)> {
    let marker = format!("HOME={}\0", sandbox.home.display());
    let describe = |entry: std::fs::DirEntry| {
        let read = |file| std::fs::read_to_string(entry.path().join(file)).ok();
        let words: Vec<String> = read("cmdline")?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect();
        let name = words.get(1)?.strip_prefix("name=")?.to_owned();
        read("environ")?.contains(&marker).then_some((
            name,
            words.last()?.clone(),
            entry.file_name().to_str()?.parse().ok()?,
        ))
    };
    let mut found: Vec<_> = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(describe)
        .collect();
    found.sort();
    found
}

#[test]
#[ignore = "takes about a minute"]
fn two_thousand_toggles_kills_and_edits() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let names: Vec<String> = (0..SERVERS).map(|number| format!("s{number:02}")).collect();
    let mut edits = [0; SERVERS];
    let declare = |server: usize, edit: usize| {
        sandbox.fixture_plugin(
            &names[server],
            &format!("{} edit={edit}", ["quiet", "quiet modern"][server % 2]),
        )
    };
    let sentinel = |server: usize| sandbox.path(&format!("plugins/{}/.disabled", names[server]));
    (0..SERVERS).for_each(|server| declare(server, 0));
    let supervisor = sandbox.supervisor();
    let settle = |edits: &[usize]| {
        eventually("every status is right", || {
            let servers = sandbox.list()["servers"].take();
            // Five kills in a row are rightly taken for a crash loop.
            for server in servers
                .as_array()?
                .iter()
                .filter(|server| server["status"] == "failed")
            {
                crate::support::assert_has(&server["reason"], "Gave up after 5 attempts");
                sandbox.run(&["restart", server["id"].as_str()?]);
            }
            let enabled = (0..SERVERS)
                .filter(|server| !sentinel(*server).exists())
                .zip(servers.as_array()?);
            let expected: Option<Vec<_>> = enabled
                .map(|(at, it)| {
                    Some((
                        names[at].clone(),
                        format!("edit={}", edits[at]),
                        it["pid"].as_i64()? as i32,
                    ))
                })
                .collect();
            let is_complete = each(&servers, "id").len()
                == (0..SERVERS)
                    .filter(|server| !sentinel(*server).exists())
                    .count();
            (is_complete && expected? == processes(&sandbox)).then_some(())
        });
    };
    let mut levels = Vec::new();
    for round in 0..ROUNDS {
        for step in 0..STEPS_A_ROUND {
            let server = random.usize(..SERVERS);
            match random.u8(..3) {
                0 if sentinel(server).exists() => std::fs::remove_file(sentinel(server)).unwrap(),
                0 => std::fs::write(sentinel(server), "").unwrap(),
                1 => sandbox
                    .alive(&names[server])
                    .into_iter()
                    .for_each(|pid| send_signal(pid, Signal::KILL)),
                _ => {
                    edits[server] += 1;
                    declare(server, edits[server]);
                }
            }
            // A command makes the supervisor act on the steps so far, instead of on all of them at once.
            if step % 2 == 0 {
                sandbox.list();
            }
        }
        settle(&edits);
        (0..SERVERS).for_each(|server| drop(std::fs::remove_file(sentinel(server))));
        settle(&edits);
        // Forgets the dead, whose ids may come to be another process's.
        sandbox.write(
            "../events",
            processes(&sandbox)
                .iter()
                .map(|(name, _, pid)| format!("{name} start {pid}\n"))
                .collect::<String>(),
        );
        levels.push(usage(supervisor.process.0.id()));
        println!(
            "after {} steps: {:?} descriptors and KiB",
            (round + 1) * STEPS_A_ROUND,
            levels[round]
        );
    }
    let (middle, last) = (levels[ROUNDS / 2], levels[ROUNDS - 1]);
    assert!(
        last.0 <= levels[0].0 + 2 && last.1 <= middle.1 * 115 / 100,
        "{levels:?}"
    );
    assert_eq!(supervisor.leave(), 0);
    wait_until("no process is left", || processes(&sandbox).is_empty());
}
