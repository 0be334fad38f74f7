//! Tells how a process ended, or whether it is suspended.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;

/// "exited with code 1", or "was killed by signal 9 (SIGKILL)".
pub fn describe_exit(status: ExitStatus) -> String {
    let Some(number) = status.signal() else {
        return format!("exited with code {}", status.code().unwrap_or(-1));
    };

    match signal_name(number) {
        Some(name) => format!("was killed by signal {number} ({name})"),
        None => format!("was killed by signal {number}"),
    }
}

fn signal_name(number: i32) -> Option<&'static str> {
    match Signal::from_named_raw(number)? {
        Signal::HUP => Some("SIGHUP"),
        Signal::INT => Some("SIGINT"),
        Signal::ILL => Some("SIGILL"),
        Signal::ABORT => Some("SIGABRT"),
        Signal::BUS => Some("SIGBUS"),
        Signal::KILL => Some("SIGKILL"),
        Signal::SEGV => Some("SIGSEGV"),
        Signal::PIPE => Some("SIGPIPE"),
        Signal::TERM => Some("SIGTERM"),
        _ => None,
    }
}

/// Whether the process is stopped by a signal. Always false on a system without `/proc`.
pub fn is_suspended(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();

    // The line reads "pid (name) state …", and the name may itself contain ") ".
    match stat.rsplit_once(") ") {
        Some((_, after_name)) => after_name.starts_with('T'),
        None => false,
    }
}
