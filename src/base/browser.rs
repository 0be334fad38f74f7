//! Opens an address in the user's browser.

use std::process::{Command, Stdio};

use crate::base::host::Host;

/// False when there is no browser to open, as over SSH. `$BROWSER` names one by force.
pub fn open(address: &str, host: &Host) -> bool {
    let chosen = host
        .var("BROWSER")
        .and_then(|line| shell_words::split(line).ok());
    if let Some([program, arguments @ ..]) = chosen.as_deref() {
        let mut command = Command::new(program);
        // It must not share the terminal with the screen.
        command
            .args(arguments)
            .arg(address)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        return command
            .spawn()
            .map(|mut browser| std::thread::spawn(move || browser.wait()))
            .is_ok();
    }
    let has_desktop = !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"]
            .iter()
            .any(|it| host.var(it).is_some());
    has_desktop && host.var("SSH_CONNECTION").is_none() && open::that_detached(address).is_ok()
}
