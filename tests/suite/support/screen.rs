//! The real binary in a pseudo-terminal, read through a terminal emulator.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{PATIENCE, PLUGDECK, Sandbox, eventually};

pub const ESCAPE: &str = "\x1b[27u";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";

pub struct Screen {
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    keyboard: Box<dyn Write + Send>,
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
}

impl Sandbox {
    pub fn screen(&self, columns: u16, rows: u16, arguments: &[&str]) -> Screen {
        let screen = self.terminal(columns, rows, PLUGDECK, arguments);
        screen.wait_for("q quit");
        screen
    }

    pub fn terminal_command(&self, program: &str, arguments: &[&str]) -> CommandBuilder {
        let mut command = CommandBuilder::new(program);
        command.env_clear();
        self.env
            .iter()
            .for_each(|(name, value)| command.env(name, value));
        command.env("TERM", "xterm-256color");
        command.args(arguments);
        command.cwd(&self.home);
        command
    }

    pub fn terminal(&self, columns: u16, rows: u16, program: &str, arguments: &[&str]) -> Screen {
        let pty = portable_pty::native_pty_system()
            .openpty(PtySize {
                rows,
                cols: columns,
                ..PtySize::default()
            })
            .unwrap();
        let child = pty
            .slave
            .spawn_command(self.terminal_command(program, arguments))
            .unwrap();
        let output = Arc::new(Mutex::new((
            vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
            Vec::new(),
        )));
        let (mut reader, written) = (pty.master.try_clone_reader().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let (parser, bytes) = &mut *written.lock().unwrap();
                parser.process(&buffer[..length]);
                bytes.extend(&buffer[..length]);
            }
        });
        Screen {
            output,
            keyboard: pty.master.take_writer().unwrap(),
            master: pty.master,
            child,
        }
    }
}

impl Screen {
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Presses keys, and waits for what they should bring up.
    #[track_caller]
    pub fn expect(&mut self, keys: &str, words: &str) -> &mut Self {
        self.press(keys).wait_for(words);
        self
    }

    pub fn cells(&self) -> vt100::Screen {
        self.output.lock().unwrap().0.screen().clone()
    }

    pub fn text(&self) -> String {
        self.cells()
            .rows(0, u16::MAX)
            .map(|row| row.trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Everything that has been written to the terminal.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().1).into_owned()
    }

    /// Waits for a line that has each of the `…`-separated parts, in order.
    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        let has_parts = |line: &str| {
            words
                .split(" … ")
                .try_fold(line, |rest, part| Some(rest.split_once(part)?.1))
                .is_some()
        };
        self.wait_until(words, |text| text.lines().any(has_parts));
    }

    #[track_caller]
    pub fn wait_until_gone(&self, words: &str) {
        self.wait_until(&format!("no {words}"), |text| !text.contains(words));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition(&self.text()) {
            assert!(
                Instant::now() < deadline,
                "gave up waiting for {what:?} on\n{}",
                self.text()
            );
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }

    /// The text once a whole frame has arrived: each ends by hiding or placing the cursor.
    pub fn frame(&self) -> String {
        let is_whole = |raw: &str| {
            raw.ends_with("\x1b[?25l")
                || raw
                    .rsplit("\x1b[?25h")
                    .next()
                    .is_some_and(|rest| rest.len() < 12)
        };
        eventually("a frame is whole", || {
            let (raw, text) = (self.raw(), self.text());
            (is_whole(&raw) && raw == self.raw()).then_some(text)
        })
    }

    pub fn click(&mut self, column: u16, row: u16) -> &mut Self {
        self.press(&format!(
            "\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m",
            column + 1,
            row + 1
        ))
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.output
            .lock()
            .unwrap()
            .0
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.master
            .resize(PtySize {
                rows,
                cols: columns,
                ..PtySize::default()
            })
            .unwrap();
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    pub fn exit_code(&mut self) -> u32 {
        eventually("plugdeck exits", || self.child.try_wait().unwrap()).exit_code()
    }

    /// Waits until the terminal is as a shell needs it.
    pub fn await_restored(&self) {
        super::wait_until("the terminal is restored", || {
            let (cells, settings) = (
                self.cells(),
                format!("{:?}", self.master.get_termios().unwrap().local_flags),
            );
            let is_plain = !cells.alternate_screen()
                && !cells.hide_cursor()
                && cells.mouse_protocol_mode() == vt100::MouseProtocolMode::None;
            is_plain && settings.contains("ICANON")
        });
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            super::send_signal(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
