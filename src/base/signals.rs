//! The signals that ask plugdeck to end.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitSignal {
    /// From the keyboard, which reaches an editor that plugdeck has started as well.
    Interrupt,
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no such signal"))]
    Terminate,
    Hangup,
}

impl ExitSignal {
    /// As a shell reports a death by that signal.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Hangup => 129,
            Self::Interrupt => 130,
            Self::Terminate => 143,
        }
    }
}

#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 4]);

#[cfg(unix)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let (interrupt, quit) = (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::quit())?,
        );
        Ok(Self([
            interrupt,
            quit,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) -> ExitSignal {
        let [interrupt, quit, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => ExitSignal::Interrupt,
            _ = quit.recv() => ExitSignal::Interrupt,
            _ = terminate.recv() => ExitSignal::Terminate,
            _ = hangup.recv() => ExitSignal::Hangup,
        }
    }
}

#[cfg(windows)]
pub struct Signals(
    tokio::signal::windows::CtrlC,
    tokio::signal::windows::CtrlClose,
);

#[cfg(windows)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self(
            tokio::signal::windows::ctrl_c()?,
            tokio::signal::windows::ctrl_close()?,
        ))
    }

    pub async fn next(&mut self) -> ExitSignal {
        tokio::select! {
            _ = self.0.recv() => ExitSignal::Interrupt,
            _ = self.1.recv() => ExitSignal::Hangup,
        }
    }
}
