//! Installing from repositories with links, submodules and hidden folders, and their URLs.

use std::fs;

use serde_json::json;

use crate::support::{Ran, Sandbox, each};

/// Git is told to look for it in the home folder.
const REMOTE: &str = "https://git.invalid/acme";

fn sandbox_with_remote() -> Sandbox {
    let sandbox = Sandbox::new();
    let home = sandbox.url("");
    sandbox.write(
        "../.gitconfig",
        format!("[url \"{home}\"]\ninsteadOf = {REMOTE}/\n"),
    );
    sandbox
}

fn install(sandbox: &Sandbox, source: &[&str]) -> Ran {
    sandbox.run(&[&["install", "--yes"], source].concat())
}

/// Commits `outer` with the repository `inner` as its submodule at `path`, declared as `url`.
fn add_submodule(sandbox: &Sandbox, outer: &str, path: &str, inner: &str, url: &str) {
    fs::create_dir_all(sandbox.home.join(outer)).unwrap();
    let target = format!("{outer}/{path}");
    sandbox.git("", &["clone", "-q", inner, &target]);

    let declaration = format!("[submodule \"a.b\"]\npath = {path}\nurl = {url}\n");
    sandbox.write(&format!("../{outer}/.gitmodules"), declaration);
    sandbox.commit(outer);
}

#[test]
fn a_link_that_stays_in_the_repository_is_copied_as_its_content() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../repo/p", "p", "1", json!({}));
    sandbox.write("../repo/LICENSE", "terms");
    sandbox.link("../repo/p/LICENSE", "../LICENSE");
    sandbox.link("../repo/p/shared", "../shared");
    sandbox.link("../repo/shared/COPYING", "../LICENSE");
    sandbox.link("../repo/p/alias", "plugin.json");
    sandbox.commit("repo");

    for source in [&sandbox.url("repo"), "./repo", "./repo/p"] {
        install(&sandbox, &[source]).exits(0, "LICENSE, shared, shared/COPYING, linked from");

        for file in ["plugins/p/LICENSE", "plugins/p/shared/COPYING"] {
            assert_eq!(sandbox.read(file), "terms");
            assert!(!sandbox.path(file).is_symlink());
        }
        assert!(sandbox.path("plugins/p/alias").is_symlink());
        sandbox.run(&["update", "--yes"]).exits(0, "up to date");
        sandbox.run(&["remove", "p", "--yes"]).succeeds();
    }
}

#[test]
fn a_link_out_of_the_repository_into_git_or_in_a_circle_is_refused() {
    let cases = [
        ("../../secret", "leads outside"),
        ("../.git/config", "leads outside"),
        ("../gone", "leads outside"),
        ("..", "a folder that holds it"),
        ("../circle", "a folder that holds it"),
    ];

    for (target, words) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("../secret", "key");
        sandbox.plugin_at("../repo/p", "p", "1", json!({}));
        sandbox.link("../repo/circle/again", ".");
        sandbox.link("../repo/p/link", target);
        sandbox.commit("repo");

        install(&sandbox, &[&sandbox.url("repo")]).exits(1, words);
        install(&sandbox, &["./repo/p"]).exits(1, words);
    }
}

#[test]
fn a_marketplaces_folder_bounds_links_and_a_home_in_git_does_not() {
    let sandbox = Sandbox::new();
    sandbox.git("", &["init", "-q"]);
    sandbox.plugin_at("../shop/p", "p", "1", json!({}));
    sandbox.write("../shop/LICENSE", "terms");
    sandbox.link("../shop/p/LICENSE", "../LICENSE");
    install(&sandbox, &["./shop/p"]).exits(1, "leads outside");

    sandbox.write_json("../shop/marketplace.json", json!({ "plugins": [] }));
    install(&sandbox, &["./shop/p"]).succeeds();
    assert_eq!(sandbox.read("plugins/p/LICENSE"), "terms");
}

#[test]
fn a_plugin_that_is_a_submodule_is_fetched_at_its_pin() {
    let sandbox = sandbox_with_remote();
    let pin = sandbox.release("p", "1", "");
    let entries = json!([{ "name": "p", "source": "./plugins/p" }]);
    let marketplace = json!({ "name": "shop", "plugins": entries });
    sandbox.write_json("../shop/.claude-plugin/marketplace.json", marketplace);
    add_submodule(&sandbox, "shop", "plugins/p", "p", "../p");
    sandbox.release("p", "2", "");

    let shop = format!("{REMOTE}/shop");
    sandbox.run(&["marketplace", "add", &shop]).succeeds();
    let note = format!(
        "plugins/p is a git submodule, from {REMOTE}/p at {}",
        &pin[..12]
    );

    for source in [
        vec!["p@shop"],
        vec![&shop],
        vec![&shop, "--path", "plugins/p"],
    ] {
        install(&sandbox, &source).exits(0, &note);

        assert_eq!(sandbox.version("p"), "1");
        assert!(!sandbox.exists("plugins/p/.git"));
        sandbox.run(&["remove", "p", "--yes"]).succeeds();
    }
}

#[test]
fn nested_and_linked_submodules_are_fetched_and_an_update_does_not_lose_them() {
    let sandbox = Sandbox::new();
    sandbox.write("../deep/file", "deep");
    sandbox.commit("deep");
    add_submodule(&sandbox, "lib", "deep", "deep", &sandbox.url("deep"));
    sandbox.plugin_at("../inside", "inside", "1", json!({}));
    add_submodule(&sandbox, "inside", "lib", "lib", "../lib");
    sandbox.plugin_at("../beside/p", "beside", "1", json!({}));
    sandbox.link("../beside/p/lib", "../lib");
    add_submodule(&sandbox, "beside", "lib", "lib", "../lib");

    for name in ["inside", "beside"] {
        install(&sandbox, &[&sandbox.url(name)]).exits(0, "lib/deep is a git submodule, from");
        assert_eq!(
            sandbox.read(&format!("plugins/{name}/lib/deep/file")),
            "deep"
        );
    }

    fs::remove_dir_all(sandbox.home.join("deep")).unwrap();
    sandbox
        .run(&["update", "inside", "--yes"])
        .exits(1, "stays as it is");
    assert_eq!(sandbox.read("plugins/inside/lib/deep/file"), "deep");
}

#[test]
fn a_remote_repositorys_submodule_cannot_lie_on_this_machine() {
    for scheme in ["", "file://"] {
        let sandbox = sandbox_with_remote();
        sandbox.release("private", "1", "");
        let url = format!("{scheme}{}", sandbox.home.join("private").display());
        add_submodule(&sandbox, "shop", "p", "private", &url);
        sandbox.plugin_at("../q", "q", "1", json!({}));
        add_submodule(&sandbox, "q", "vendor", "private", &url);
        let reason = "not fetched: its URL names a place on this machine";

        install(&sandbox, &[&format!("{REMOTE}/shop")]).exits(1, reason);
        install(&sandbox, &[&format!("{REMOTE}/shop"), "--path", "p"]).exits(1, reason);
        install(&sandbox, &[&format!("{REMOTE}/q")]).exits(0, reason);
        assert!(!sandbox.exists("plugins/q/vendor/plugin.json"));

        install(&sandbox, &[&sandbox.url("q"), "--name", "local"]).succeeds();
        assert!(sandbox.exists("plugins/local/vendor/plugin.json"));
    }
}

#[test]
fn a_hidden_folder_is_not_offered_as_a_plugin() {
    let sandbox = Sandbox::new();
    sandbox.write_json(
        "../repo/.grok-plugin/plugin.json",
        json!({ "name": "grok" }),
    );
    install(&sandbox, &["./repo"]).exits(1, "no plugin manifest");

    sandbox.plugin_at("../repo/.agents/plugins/own", "own", "1", json!({}));
    install(&sandbox, &["./repo"]).succeeds();

    sandbox.plugin_at("../repo/plugins/p", "p", "1", json!({}));
    install(&sandbox, &["./repo"]).succeeds();
    assert_eq!(each(&sandbox.list()["plugins"], "name"), ["own", "p"]);
}

#[test]
fn a_url_with_a_token_is_refused_and_one_with_a_user_is_not() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "");
    let home = sandbox.url("");
    let aliases = "insteadOf = git@git.invalid:\n\
                   insteadOf = ssh://git@git.invalid/\n\
                   insteadOf = https://me@git.invalid/\n";
    sandbox.write("../.gitconfig", format!("[url \"{home}\"]\n{aliases}"));

    let urls = [
        "https://ghp_s3cret0123456789abcdef@git.invalid/p",
        "http://me:s3cret@git.invalid/p",
        "ssh://me:s3cret@git.invalid/p",
        "https://git.invalid/p?token=s3cret",
    ];
    for url in urls {
        for command in [["install", "--yes", url], ["marketplace", "add", url]] {
            let refused = sandbox.run(&command).exits(2, "would be recorded");
            assert!(!(refused.stdout + &refused.stderr).contains("s3cret"));
        }
    }
    assert!(!sandbox.exists("plugdeck-installs.json"));

    install(&sandbox, &["git@git.invalid:p"]).succeeds();
    install(&sandbox, &["ssh://git@git.invalid/p", "--name", "q"]).succeeds();
    install(&sandbox, &["https://me@git.invalid/p", "--name", "r"]).succeeds();
    assert!(sandbox.exists("plugdeck-installs.json"));
}
