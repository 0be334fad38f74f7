//! Desktop bundles.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{format_of, home_path};
use crate::support::{Sandbox, with};

type Packer = ZipWriter<Cursor<Vec<u8>>>;

pub fn manifest(version: &str) -> Value {
    json!({
        "manifest_version": "0.3",
        "name": "files",
        "version": version,
        "server": {
            "type": "binary",
            "entry_point": "server/run",
            "mcp_config": {
                "command": "${__dirname}/server/run",
                "args": ["${user_config.folders}"],
                "env": { "PLACE": "elsewhere" },
                "platform_overrides": {
                    "linux": { "env": { "PLACE": "${DESKTOP}" } },
                    "darwin": { "env": { "PLACE": "${DESKTOP}" } },
                },
            },
        },
        "user_config": {
            "folders": { "type": "directory", "multiple": true, "default": ["${HOME}/a"] },
        },
    })
}

/// Its program has no mode, as in a bundle that was packed on Windows.
pub fn pack(manifest: &Value, add_more: impl FnOnce(&mut Packer)) -> Vec<u8> {
    let mut packer = ZipWriter::new(Cursor::new(Vec::new()));
    add_file(&mut packer, "manifest.json", &manifest.to_string());
    add_file(&mut packer, "package.json", r#"{"name": "files-code"}"#);
    add_file(
        &mut packer,
        "server/run",
        "#!/bin/sh\nexec fixture \"$@\"\n",
    );
    add_more(&mut packer);
    packer.finish().unwrap().into_inner()
}

fn add_file(packer: &mut Packer, name: &str, content: &str) {
    packer
        .start_file(name, SimpleFileOptions::default())
        .unwrap();
    packer.write_all(content.as_bytes()).unwrap();
}

fn add_link(packer: &mut Packer, name: &str, target: &str) {
    packer
        .add_symlink(name, target, SimpleFileOptions::default())
        .unwrap();
}

#[test]
fn a_bundle_is_installed_called_updated_and_rolled_back() {
    let sandbox = Sandbox::new();
    let file = home_path(&sandbox, "files.mcpb");
    let add_own_link = |packer: &mut Packer| add_link(packer, "bin/run", "../server/run");
    sandbox.write("../files.mcpb", pack(&manifest("1.0.0"), add_own_link));

    sandbox.run(&["validate", "--strict", &file]).succeeds();
    sandbox
        .run(&["install", &file, "--yes"])
        .exits(0, "./server/run");
    assert_eq!(format_of(&sandbox, "files"), "mcpb");

    let about = sandbox.about("files");
    assert_eq!(about["args"], json!([home_path(&sandbox, "a")]));
    assert_eq!(about["env"]["PLACE"], home_path(&sandbox, "Desktop"));

    sandbox
        .run(&["settings", "files", "folders=~/my docs, /srv"])
        .succeeds();
    let folders = json!([home_path(&sandbox, "my docs"), "/srv"]);
    assert_eq!(sandbox.about("files")["args"], folders);

    sandbox.run(&["update", "--yes"]).exits(0, "up to date");
    sandbox.write("../files.mcpb", pack(&manifest("2.0.0"), |_| {}));
    sandbox.run(&["update", "--yes"]).exits(0, "1.0.0 → 2.0.0");
    assert_eq!(sandbox.about("files")["args"], folders);

    sandbox.run(&["rollback", "files"]).succeeds();
    assert_eq!(sandbox.version("files"), "1.0.0");
}

#[test]
fn a_bundle_that_leads_outside_is_refused_whole() {
    let sandbox = Sandbox::new();
    let outside = home_path(&sandbox, "out");
    let cases: [&dyn Fn(&mut Packer); 6] = [
        &|packer| add_file(packer, "../../../../../out", "x"),
        &|packer| add_file(packer, "..\\..\\out", "x"),
        &|packer| add_file(packer, &outside, "x"),
        &|packer| add_link(packer, "link", &outside),
        &|packer| {
            add_link(packer, "link", &home_path(&sandbox, ""));
            add_link(packer, "link/out", ".");
        },
        &|packer| {
            add_link(packer, "a", "b/..");
            add_link(packer, "b", ".");
        },
    ];

    for add_more in cases {
        sandbox.write("../bad.dxt", pack(&manifest("1"), add_more));
        for command in [&["install", "--yes"][..], &["validate"]] {
            let file = home_path(&sandbox, "bad.dxt");
            sandbox
                .run(&[command, &[&file]].concat())
                .exits(1, "leads outside its folder");
        }
        assert!(!sandbox.exists("plugins/files") && !sandbox.exists("../out"));
    }
}

#[test]
fn a_bundle_is_held_to_the_sizes_that_it_states() {
    let sandbox = Sandbox::new();
    let file = home_path(&sandbox, "big.mcpb");

    for (size, refusal) in [(3 << 30, "limit of 1 GiB"), (2_u32, "cannot unpack `big`")] {
        let mut bytes = pack(&manifest("1"), |it| add_file(it, "big", &"x".repeat(4096)));

        // The last entry of the central directory has its size 24 bytes in.
        let entry = bytes
            .windows(4)
            .rposition(|it| it == b"PK\x01\x02")
            .unwrap();
        bytes[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        sandbox.write("../big.mcpb", bytes);

        sandbox.run(&["install", &file, "--yes"]).exits(1, refusal);
        assert!(!sandbox.exists("plugins/files"));
    }

    sandbox.write("../big.mcpb", "<html>");
    sandbox
        .run(&["install", &file, "--yes"])
        .exits(1, "not a readable zip file");
}

#[test]
fn a_bundle_for_another_system_says_so_and_a_web_manifest_is_none() {
    let sandbox = Sandbox::new();
    let elsewhere = json!({ "compatibility": { "platforms": ["win32"] } });
    sandbox.write("../w.mcpb", pack(&with(manifest("1"), elsewhere), |_| {}));
    sandbox.write_json(
        "../web/manifest.json",
        json!({ "manifest_version": 3, "name": "web" }),
    );

    let install = |source| sandbox.run(&["install", &home_path(&sandbox, source), "--yes"]);
    install("w.mcpb").exits(1, "only for win32");
    install("web").exits(1, "no plugin manifest");
}
