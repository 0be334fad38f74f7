//! Opens a URL in the user's browser.

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use crate::base::command_line;
use crate::base::host::Host;

/// On Linux, a browser can be shown only when one of these is set.
const DESKTOP_VARIABLES: [&str; 3] = ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"];

/// Returns false when there is no browser to open, as over SSH. `$BROWSER` is used even then.
pub fn open(url: &str, host: &Host) -> bool {
    if let Some(line) = host.var("BROWSER")
        && let Ok(words) = command_line::split(line)
        && let [program, arguments @ ..] = words.as_slice()
    {
        return open_with(&command_line::find_program(program, host), arguments, url);
    }

    let is_over_ssh = host.var("SSH_CONNECTION").is_some();
    if is_over_ssh || !has_desktop(host) {
        return false;
    }

    open::that_detached(url).is_ok()
}

fn open_with(program: &Path, arguments: &[String], url: &str) -> bool {
    // The browser must not share the terminal with plugdeck's screen.
    let spawned = Command::new(program)
        .args(arguments)
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let Ok(mut browser) = spawned else {
        return false;
    };

    // A child that nobody waits for stays behind as a zombie.
    thread::spawn(move || browser.wait());
    true
}

fn has_desktop(host: &Host) -> bool {
    let is_set = |name| host.var(name).is_some();
    !cfg!(target_os = "linux") || DESKTOP_VARIABLES.into_iter().any(is_set)
}
