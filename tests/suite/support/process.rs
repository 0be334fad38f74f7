//! Child processes: their output, their signals, and whether they still run.

use std::process::{Child, Command, Stdio};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

/// A process that a test started, and that ends with it.
pub struct Process(pub Child);

/// What a finished process left.
pub struct Ran {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    /// Starts the command with both of its outputs piped.
    pub fn capture(command: &mut Command) -> Self {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(command.spawn().unwrap())
    }

    /// Waits for the exit. An output whose pipe the test has taken comes back empty.
    pub fn finish(mut self) -> Ran {
        // Both are read at once, since the process blocks when either pipe is full.
        let stderr_pipe = self.0.stderr.take();
        let stderr_reader = thread::spawn(|| read_pipe(stderr_pipe));
        let stdout = read_pipe(self.0.stdout.take());

        let status = self.0.wait().unwrap();
        Ran {
            code: status.code().unwrap_or(-1),
            stdout,
            stderr: stderr_reader.join().unwrap(),
        }
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.0.id() as i32, signal);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn read_pipe(pipe: Option<impl io::Read>) -> String {
    match pipe {
        Some(pipe) => io::read_to_string(pipe).unwrap(),
        None => String::new(),
    }
}

impl Ran {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0, "")
    }

    /// Checks the exit code, and that either output has `words`.
    #[track_caller]
    pub fn exits(self, code: i32, words: &str) -> Self {
        let output = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.code == code && output.contains(words),
            "expected exit {code} and {words:?}, got {}:\n{output}",
            self.code
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(value) = serde_json::from_str(&self.stdout) else {
            panic!("not JSON: {}{}", self.stdout, self.stderr);
        };
        value
    }
}

pub fn send_signal(pid: i32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid).unwrap(), signal);
}

#[track_caller]
pub fn pid_of(server: &Value) -> i32 {
    server["pid"].as_i64().unwrap() as i32
}

pub fn is_alive(pid: i32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    let is_zombie = stat.is_ok_and(|stat| stat.contains(") Z "));
    let exists = test_kill_process(Pid::from_raw(pid).unwrap()).is_ok();
    exists && !is_zombie
}
