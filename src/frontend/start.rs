//! Picks the front end, and sees to it that no server is left however that ends.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use clap::CommandFactory;
use tokio::sync::oneshot;

use super::args::{Arguments, CliCommand, ShellCommand};
use super::cli::{self, Invocation, Verdict, output};
use super::demo::{self, Demo};
use super::{completion, help, tui};
use crate::base::host::Host;
use crate::base::log;
use crate::base::process::{Reaper, detach};
use crate::base::signals::Signals;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::ops::{Backend, FolderFlags, detached};

/// What Rust's own handler would exit with.
const PANIC_EXIT_CODE: i32 = 101;

/// Runs plugdeck, and returns its exit code.
pub fn run() -> u8 {
    let mut words = std::env::args_os().skip(1);
    let first_word = words.next().unwrap_or_default();

    #[cfg(unix)]
    if first_word == crate::base::process::watchdog::ARGUMENT {
        crate::base::process::watchdog::run();
        return 0;
    }
    if first_word == detached::ARGUMENT
        && let Some(workspace) = words.next()
    {
        let outcome = in_runtime(|host, reaper| supervise(workspace.into(), host, reaper));
        return outcome.unwrap_or_else(report_error);
    }

    clap_complete::CompleteEnv::with_factory(Arguments::command)
        .var(completion::VARIABLE)
        .complete();

    let exit_code = match help::parse_arguments() {
        Ok(arguments) => in_runtime(|host, reaper| dispatch(arguments, host, reaper))
            .unwrap_or_else(report_error),
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        Err(help_or_version) => {
            if let Err(error) = help_or_version.print() {
                output::record_failure(&error);
            }
            0
        }
    };

    match output::require_delivered() {
        Ok(()) => exit_code,
        Err(error) => exit_code.max(report_error(error)),
    }
}

/// Prints the error, and returns the exit code for it.
fn report_error(error: anyhow::Error) -> u8 {
    output::warn(&format!("{error:#}"));
    if cli::is_usage_error(&error) { 2 } else { 1 }
}

fn in_runtime<Work>(work: impl FnOnce(Host, Arc<Reaper>) -> Work) -> anyhow::Result<u8>
where
    Work: Future<Output = anyhow::Result<u8>>,
{
    #[cfg(unix)]
    crate::base::process::make_room_for_files();

    let host = Host::read()?;
    let reaper = Arc::new(Reaper::new(host.executable.clone()));
    end_everything_on_panic(reaper.clone());

    // There, a twelfth of that limit is how many folders can be watched.
    #[cfg(target_os = "macos")]
    reaper.raise_file_limit();

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(work(host, reaper.clone()));

    // A thread that waits on stdin or a keychain must not hold up the exit.
    runtime.shutdown_background();
    reaper.finish();
    outcome
}

/// A task that died alone would leave a status that no longer changes, so any panic ends the
/// program.
fn end_everything_on_panic(reaper: Arc<Reaper>) {
    let report = std::panic::take_hook();

    std::panic::set_hook(Box::new(move |panic| {
        tui::restore_terminal();
        reaper.kill_all();
        report(panic);

        // Only the place: a panic's message may quote anything.
        if let Some(location) = panic.location() {
            tracing::error!(%location, "panicked");
        }
        std::process::exit(PANIC_EXIT_CODE);
    }));
}

async fn supervise(workspace: PathBuf, host: Host, reaper: Arc<Reaper>) -> anyhow::Result<u8> {
    if !detach::is_go_between(&reaper)? {
        log::start(&host);
        detached::run(workspace, host, reaper).await?;
    }
    Ok(0)
}

async fn dispatch(arguments: Arguments, host: Host, reaper: Arc<Reaper>) -> anyhow::Result<u8> {
    let flags = FolderFlags {
        workspace: arguments.workspace,
        project: arguments.project,
    };

    match arguments.command {
        None => {
            require_terminal()?;
            log::start(&host);
            let invocation = Invocation::new(flags, host, reaper.clone());
            run_screen(invocation.backend().await?, &reaper, !arguments.no_connect).await
        }
        Some(CliCommand::Demo) => {
            require_terminal()?;
            let demo = Demo::set_up(host).await?;
            log::start(&demo.host);
            let backend =
                Backend::for_demo(&demo.root, &demo.project, demo.host.clone(), reaper.clone());
            run_screen(&backend, &reaper, !arguments.no_connect).await
        }
        Some(CliCommand::DemoServer { name }) => {
            demo::serve_stdio(&name, &host).await?;
            Ok(0)
        }
        Some(CliCommand::Shell(command)) => {
            log::start(&host);
            let invocation = Invocation::new(flags, host, reaper.clone());
            run_command(&invocation, command, &reaper).await
        }
    }
}

fn require_terminal() -> anyhow::Result<()> {
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        return Ok(());
    }
    Err(cli::usage_error(
        "the screen needs a terminal; `plugdeck list` prints the same as text",
    ))
}

/// The first signal stops the servers in good order, and a second kills them.
async fn run_command(
    invocation: &Invocation,
    command: ShellCommand,
    reaper: &Reaper,
) -> anyhow::Result<u8> {
    let mut signals = Signals::listen()?;

    let outcome = tokio::select! {
        verdict = cli::run(invocation, command) => verdict.map(Verdict::exit_code),
        signal = signals.next() => Ok(signal.exit_code()),
    };

    tokio::select! {
        () = invocation.shut_down() => {}
        _ = signals.next() => reaper.kill_all(),
    }
    outcome
}

async fn run_screen(backend: &Backend, reaper: &Reaper, may_connect: bool) -> anyhow::Result<u8> {
    let screen = backend.visitor(VisitorKind::Screen);
    let engaged_screen = Visitor {
        is_engaged: may_connect,
        ..screen.clone()
    };

    // The agents go first: their files take longest to read, and need not wait for the election.
    let of_agents = backend.for_agents(None);
    let (agents, workspace) = tokio::join!(
        of_agents.unshared_engine(screen),
        backend.shared_engine(engaged_screen)
    );
    let engines = tui::Engines {
        workspace: workspace?.clone(),
        agents: agents.clone(),
    };

    // A thread of its own, so that neither hundreds of launches nor a flooding server delay a key.
    let (sender, finished) = oneshot::channel();
    let screen_backend = backend.clone();
    std::thread::Builder::new()
        .name("screen".to_owned())
        .spawn(move || {
            let _ = sender.send(tui::run(screen_backend, engines));
        })?;
    let outcome = finished.await?;

    // The screen waits for the servers to stop, unless it failed or was told not to.
    reaper.kill_all();
    backend.shut_down().await;
    outcome
}
