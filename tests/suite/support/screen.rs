//! The real binary in a pseudo-terminal, read through a terminal emulator.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::Signal;
use vt100::MouseProtocolMode;

use super::{PLUGDECK, Sandbox, WAIT_TIMEOUT, eventually, send_signal, wait_until};

pub const ESCAPE: &str = "\x1b[27u";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";

const HIDE_CURSOR: &str = "\x1b[?25l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Screen {
    output: Arc<Mutex<TerminalOutput>>,
    keyboard: Box<dyn Write + Send>,
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
}

struct TerminalOutput {
    emulator: vt100::Parser,
    raw: Vec<u8>,
}

impl Sandbox {
    /// Opens plugdeck's screen, and waits until it is drawn.
    pub fn screen(&self, columns: u16, rows: u16, arguments: &[&str]) -> Screen {
        let screen = self.terminal(columns, rows, PLUGDECK, arguments);
        screen.wait_for("q quit");
        screen
    }

    pub fn terminal_command(&self, program: &str, arguments: &[&str]) -> CommandBuilder {
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&self.home);

        command.env_clear();
        for (name, value) in &self.env {
            command.env(name, value);
        }
        command.env("TERM", "xterm-256color");
        command
    }

    /// Starts any program in a terminal.
    pub fn terminal(&self, columns: u16, rows: u16, program: &str, arguments: &[&str]) -> Screen {
        let pty = native_pty_system()
            .openpty(pty_size(columns, rows))
            .unwrap();
        let command = self.terminal_command(program, arguments);
        let child = pty.slave.spawn_command(command).unwrap();

        let emulator = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let output = Arc::new(Mutex::new(TerminalOutput {
            emulator,
            raw: Vec::new(),
        }));

        let reader = pty.master.try_clone_reader().unwrap();
        let shared_output = output.clone();
        thread::spawn(move || record_output(reader, &shared_output));

        Screen {
            output,
            keyboard: pty.master.take_writer().unwrap(),
            master: pty.master,
            child,
        }
    }
}

fn pty_size(columns: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols: columns,
        ..PtySize::default()
    }
}

fn record_output(mut reader: impl Read, output: &Mutex<TerminalOutput>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = reader.read(&mut buffer) {
        let mut output = output.lock().unwrap();
        output.emulator.process(&buffer[..length]);
        output.raw.extend(&buffer[..length]);
    }
}

impl Screen {
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Presses keys, and waits for what they should bring up.
    ///
    /// Words that are already on the screen end the wait at once, and prove nothing of the keys.
    #[track_caller]
    pub fn expect(&mut self, keys: &str, words: &str) -> &mut Self {
        self.press(keys).wait_for(words);
        self
    }

    pub fn cells(&self) -> vt100::Screen {
        self.output.lock().unwrap().emulator.screen().clone()
    }

    pub fn text(&self) -> String {
        let rows: Vec<_> = self
            .cells()
            .rows(0, u16::MAX)
            .map(|row| row.trim_end().to_owned())
            .collect();
        rows.join("\n")
    }

    /// Everything that has been written to the terminal.
    pub fn raw(&self) -> String {
        let output = self.output.lock().unwrap();
        String::from_utf8_lossy(&output.raw).into_owned()
    }

    /// Waits for a line that has each of the `…`-separated parts, in order.
    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        self.wait_until(words, |text| {
            text.lines().any(|line| has_parts_in_order(line, words))
        });
    }

    #[track_caller]
    pub fn wait_until_gone(&self, words: &str) {
        self.wait_until(&format!("no {words}"), |text| !text.contains(words));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        while !condition(&self.text()) {
            assert!(
                Instant::now() < deadline,
                "gave up waiting for {what:?} on\n{}",
                self.text()
            );
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// The text once a whole frame has arrived.
    pub fn frame(&self) -> String {
        eventually("a frame is whole", || {
            let raw = self.raw();
            let text = self.text();
            let is_settled = ends_with_whole_frame(&raw) && raw == self.raw();
            is_settled.then_some(text)
        })
    }

    /// Presses and releases the left button on a cell, counted from 0.
    pub fn click(&mut self, column: u16, row: u16) -> &mut Self {
        let position = format!("{};{}", column + 1, row + 1);
        self.press(&format!("\x1b[<0;{position}M\x1b[<0;{position}m"))
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        let mut output = self.output.lock().unwrap();
        output
            .emulator
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        drop(output);

        self.master.resize(pty_size(columns, rows)).unwrap();
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    pub fn exit_code(&mut self) -> u32 {
        let status = eventually("plugdeck exits", || self.child.try_wait().unwrap());
        status.exit_code()
    }

    /// Waits until the terminal is as a shell needs it.
    pub fn await_restored(&self) {
        wait_until("the terminal is restored", || self.is_restored());
    }

    pub fn is_restored(&self) -> bool {
        let cells = self.cells();
        let local_flags = self.master.get_termios().unwrap().local_flags;
        let reads_lines = format!("{local_flags:?}").contains("ICANON");

        reads_lines
            && !cells.alternate_screen()
            && !cells.hide_cursor()
            && cells.mouse_protocol_mode() == MouseProtocolMode::None
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            send_signal(self.pid(), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn has_parts_in_order(line: &str, words: &str) -> bool {
    let mut rest = line;
    for part in words.split(" … ") {
        let Some((_, after)) = rest.split_once(part) else {
            return false;
        };
        rest = after;
    }
    true
}

/// A frame ends by hiding the cursor, or by showing it and then placing it.
fn ends_with_whole_frame(raw: &str) -> bool {
    const LONGEST_CURSOR_MOVE: usize = 11;

    let after_cursor_shown = raw.rsplit(SHOW_CURSOR).next().unwrap_or_default();
    raw.ends_with(HIDE_CURSOR) || after_cursor_shown.len() <= LONGEST_CURSOR_MOVE
}
