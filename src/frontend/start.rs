//! Puts the parts together: picks the front end, and sees to it that however it ends, no server is left.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::anyhow;
use clap::{CommandFactory, Parser};

use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::base::signals::Signals;
use crate::base::text;
use crate::engine::Engine;
use crate::frontend::args::{Arguments, CliCommand};
use crate::frontend::cli::{self, CommandResult, Invocation, WrongCall, output, wrong_call};
use crate::frontend::gateway::{self, Gateway};
use crate::frontend::{completion, demo, tui};
use crate::model::server::Risk;
use crate::model::workspace::Workspace;
use crate::runtime::Context;

/// Runs plugdeck, and returns its exit code.
pub fn run() -> u8 {
    #[cfg(unix)]
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == crate::base::process::watchdog::ARGUMENT)
    {
        crate::base::process::watchdog::run();
        return 0;
    }
    clap_complete::CompleteEnv::with_factory(Arguments::command)
        .var(completion::VARIABLE)
        .complete();
    let arguments = Arguments::parse();
    start(arguments).unwrap_or_else(|error| {
        output::warn(&format!("{error:#}"));
        if error.is::<WrongCall>() { 2 } else { 1 }
    })
}

fn start(arguments: Arguments) -> anyhow::Result<u8> {
    let host = Host::read()?;
    let reaper = Arc::new(Reaper::new(host.executable.clone()));
    end_everything_on_panic(reaper.clone());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(dispatch(arguments, host, reaper.clone()));
    // A thread that waits on stdin or a keychain must not hold up the exit.
    runtime.shutdown_background();
    reaper.finish();
    outcome
}

/// A task that died alone would leave a status that no longer changes, so any panic ends the program.
fn end_everything_on_panic(reaper: Arc<Reaper>) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tui::restore_terminal();
        reaper.kill_all();
        report(panic);
        std::process::exit(101);
    }));
}

async fn dispatch(arguments: Arguments, host: Host, reaper: Arc<Reaper>) -> anyhow::Result<u8> {
    let Arguments {
        workspace: workspace_flag,
        no_connect,
        command,
    } = arguments;
    let run = |host| Invocation {
        context: Context::new(host, reaper.clone()),
        workspace_flag: workspace_flag.clone(),
        engine: OnceCell::new(),
    };
    if matches!(command, None | Some(CliCommand::Demo))
        && !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal())
    {
        return Err(wrong_call(
            "the screen needs a terminal; `plugdeck list` prints the same as text",
        ));
    }
    match command {
        None => {
            let run = run(host);
            screen(run.workspace()?, run.context, no_connect).await
        }
        Some(CliCommand::Demo) => {
            let demo = demo::Demo::set_up(host).await?;
            screen(
                demo.workspace.clone(),
                run(demo.host.clone()).context,
                no_connect,
            )
            .await
        }
        Some(CliCommand::DemoServer { name }) => demo::serve_stdio(&name, &host).await.map(|()| 0),
        Some(CliCommand::Serve { http, max_risk }) => {
            let run = run(host);
            until_signalled(&run, serve(&run, http, max_risk)).await
        }
        Some(command) => {
            let run = run(host);
            until_signalled(&run, run.command(command)).await
        }
    }
}

/// The first signal stops the servers in good order, and a second kills them.
async fn until_signalled(
    run: &cli::Invocation,
    work: impl Future<Output = CommandResult>,
) -> anyhow::Result<u8> {
    let mut signals = Signals::listen()?;
    let outcome = tokio::select! {
        verdict = work => verdict.map(|is_well| u8::from(!is_well)),
        signal = signals.next() => Ok(signal.exit_code()),
    };
    if let Some(engine) = run.engine.get() {
        tokio::select! {
            () = engine.shut_down() => {}
            _ = signals.next() => run.context.reaper.kill_all(),
        }
    }
    outcome
}

async fn screen(
    workspace: Workspace,
    context: Arc<Context>,
    no_connect: bool,
) -> anyhow::Result<u8> {
    let engine = Engine::shared(workspace, context.clone(), |first| {
        first.outline.connect_on_start && !no_connect
    })
    .await?;
    let (finished, ending) = tokio::sync::oneshot::channel();
    // A thread of its own, so that neither hundreds of launches nor a flooding server can delay a key.
    let (screen_handle, screen_context) = (engine.clone(), context.clone());
    std::thread::Builder::new()
        .name("screen".to_owned())
        .spawn(move || _ = finished.send(tui::run(screen_handle, screen_context)))?;
    let outcome = ending.await?;
    // The screen waits for the servers to stop, unless it failed or was told not to.
    context.reaper.kill_all();
    engine.shut_down().await;
    outcome
}

async fn serve(run: &Invocation, http: Option<SocketAddr>, max_risk: Risk) -> CommandResult {
    let workspace = run.workspace()?;
    let mut listening = None;
    if let Some(address) = http {
        let token = gateway::http::Token::load_or_create(&run.context.host)?;
        let listener = tokio::net::TcpListener::bind(address).await;
        listening = Some((
            listener
                .map_err(|error| anyhow!("cannot listen on {address}: {}", text::cause(&error)))?,
            token,
        ));
    }
    let engine = Engine::shared(workspace, run.context.clone(), |_| true).await?;
    let engine = run.engine.get_or_init(|| engine);
    cli::warn_of_settings(&engine.snapshot().outline);
    let gateway = Gateway::new(engine.clone(), max_risk);
    let serving = async {
        let Some((listener, token)) = listening else {
            gateway::stdio::serve(gateway).await;
            return Ok(());
        };
        let place = token
            .file
            .as_ref()
            .map_or("PLUGDECK_TOKEN".to_owned(), |file| {
                file.display().to_string()
            });
        output::note(&format!(
            "Serving http://{}{}\nThe bearer token is in {place}",
            listener.local_addr()?,
            gateway::http::PATH
        ));
        gateway::http::serve(gateway, listener, token).await
    };
    tokio::select! {
        outcome = serving => Ok(outcome.map(|()| true)?),
        reason = engine.ended() => Err(anyhow!(reason.unwrap_or("the supervisor has ended".to_owned()))),
    }
}
