//! The command lines of the five terminal agents and of npm and uv are as they were seen on Linux.

use super::*;
use crate::model::agent::AgentName::*;

const INIT: u32 = 1;
const MIB: u64 = 1 << 20;

#[derive(Default)]
struct MadeUpTable {
    table: Vec<ProcessRow>,
    ties: HashMap<u32, Ties>,
}

fn words(line: &str) -> Vec<String> {
    shell_words::split(line).unwrap()
}

fn server(agent: AgentName, line: &str) -> ServerCommand {
    ServerCommand::new(ServerId::new(&agent.to_string()), agent, words(line))
}

impl MadeUpTable {
    fn new() -> Self {
        let mut machine = Self::default();
        machine.lead(0, "/sbin/init");
        machine.row(INIT).is_own = false;
        machine
    }

    fn row(&mut self, pid: u32) -> &mut ProcessRow {
        &mut self.table[pid as usize - 1]
    }

    /// Starts the leader of a new session.
    fn lead(&mut self, parent: u32, line: &str) -> u32 {
        let pid = self.table.len() as u32 + 1;
        self.table.push(ProcessRow {
            id: ProcessId {
                pid,
                started: pid.into(),
            },
            parent: Some(parent),
            session: Some(pid),
            is_own: true,
            words: words(line),
            folder: None,
            package_file: None,
            memory: 10 * MIB,
        });
        pid
    }

    fn start(&mut self, parent: u32, line: &str) -> u32 {
        let pid = self.lead(parent, line);
        self.row(pid).session = self.row(parent).session;
        pid
    }

    /// Starts a process whose parent has since ended.
    fn leave(&mut self, adopter: u32, line: &str) -> u32 {
        let pid = self.lead(adopter, line);
        self.row(pid).session = Some(9999);
        pid
    }

    fn copies(&self, commands: &[ServerCommand]) -> Vec<FoundCopy> {
        let ties_of = |pid| self.ties.get(&pid).copied().unwrap_or(Ties::Socket);
        Family::new(&self.table).copies(commands, ties_of)
    }

    fn found(&self, commands: &[ServerCommand]) -> Vec<(u32, StartingProgram)> {
        let copies = self.copies(commands).into_iter();
        copies.map(|copy| (copy.id.pid, copy.starter)).collect()
    }
}

fn is_recognised(declared: &str, running: &str) -> bool {
    let mut machine = MadeUpTable::new();
    let pid = machine.start(INIT, running);
    server(Claude, declared).matches(machine.row(pid))
}

#[test]
fn a_command_is_recognised_in_what_it_becomes() {
    for (declared, running) in [
        ("srv --a '' 1", "srv --a 1"),
        ("srv --a", "/usr/bin/srv --a"),
        ("srv --s", "python3 /home/u/bin/srv --s"),
        ("/p/run.sh", "/bin/sh -e /p/run.sh"),
        ("python -m srv", "/opt/pyenv/bin/python3.12 -m srv"),
        ("env A=1 srv --e", "python3 /home/u/bin/srv --e"),
        ("sh -c 'exec srv --h'", "python3 /home/u/bin/srv --h"),
        ("npx -y x", "node /usr/bin/npx -y x"),
        ("npx -y @x/s@1 -f 'a b'", "'npm exec @x/s@1 -f a b'"),
        ("npx -y -p pkg bin", "'npm exec bin'"),
        ("npx x db://u:pw@h/a", "'npm exec x db://u:***@h/a'"),
        ("uvx --from p s -a", "/bin/uv tool uvx --from p s -a"),
        ("uvx s@2 -a", "/c/uv/v0/H4/bin/python /c/uv/v0/H4/bin/s -a"),
    ] {
        assert!(is_recognised(declared, running), "{declared}");
    }
}

#[test]
fn a_command_that_only_resembles_it_is_not() {
    for (declared, running) in [
        ("srv --a", "srv --a --b"),
        ("srv --a", "srv"),
        ("srv", "vim srv"),
        ("/one/bin/srv", "/two/bin/srv"),
        ("npx -y x", "'npm exec xy'"),
        ("npx -y x", "'npm exec x --port 1'"),
        ("npx x db://u:pw@h/a", "'npm exec x db://u:***@h/b'"),
        ("uvx s", "/bin/uv tool uvx t"),
        ("uvx s", "python /home/u/bin/s"),
        ("env", "srv"),
    ] {
        assert!(!is_recognised(declared, running), "{running}");
    }
}

#[test]
fn a_relative_script_must_run_in_its_folder() {
    assert!(server(Codex, "./serve").has_relative_script());
    assert!(!server(Codex, "node /p/main.js").has_relative_script());
    assert!(!server(Codex, "npx -y @x/three.js").has_relative_script());

    let mut command = server(Codex, "node mcp/main.mjs");
    assert!(command.has_relative_script());
    command.folder = Some("/one".into());

    let mut machine = MadeUpTable::new();
    let pid = machine.start(INIT, "node mcp/main.mjs");
    for (folder, matches) in [("/one", true), ("/two", false)] {
        machine.row(pid).folder = Some(folder.into());
        assert_eq!(command.matches(machine.row(pid)), matches);
    }
}

#[test]
fn each_agent_is_recognised() {
    for (line, agent) in [
        ("claude -p hello", Some(Claude)),
        ("/u/.local/share/claude/versions/2.1.9", Some(Claude)),
        ("node /n/@anthropic-ai/claude-code/cli.js", Some(Claude)),
        ("node /n/@openai/codex/bin/codex.js", Some(Codex)),
        ("/n/x86_64-linux-musl/bin/codex app-server", Some(Codex)),
        ("node --max-old-space-size=9 /bin/gemini -p a", Some(Gemini)),
        ("/n/@github/copilot-linux-x64/copilot -p a", Some(Copilot)),
        ("opencode run hello", Some(Opencode)),
        ("'/usr/share/code/code --type=utility --a=/b'", Some(Vscode)),
        ("'/Cursor.app/MacOS/Cursor Helper (Plugin)'", Some(Cursor)),
        ("/Claude.app/Contents/MacOS/Claude", Some(ClaudeDesktop)),
        (r"'C:\AnthropicClaude\app\claude.exe'", Some(ClaudeDesktop)),
        ("less claude", None),
        ("python3 claude.py", None),
        ("sh -c 'cd ~/code'", None),
    ] {
        assert_eq!(program::agent(&words(line)), agent, "{line}");
    }
}

#[test]
fn a_copy_is_its_topmost_process_and_belongs_to_the_nearest_agent() {
    let mut machine = MadeUpTable::new();
    let editor = machine.lead(INIT, "/usr/share/code/code");
    let claude = machine.start(editor, "claude");
    for _ in 0..2 {
        let npm = machine.start(claude, "'npm exec x'");
        let shell = machine.start(npm, "sh -c x");
        let node = machine.start(shell, "node /c/node_modules/.bin/x");
        machine.row(node).package_file = Some("../x/cli.js".into());
    }
    let codex = machine.lead(INIT, "codex app-server");
    machine.start(codex, "'npm exec x'");

    let commands = [Claude, Codex, Vscode].map(|agent| server(agent, "npx -y x"));
    let found = by_server(&machine.copies(&commands));

    let sentences = Vec::from_iter(commands.iter().map(|command| {
        let processes = found.get(&command.server)?;
        processes.describe_copies(command.agent)
    }));
    assert_eq!(
        Vec::from_iter(sentences.iter().map(Option::as_deref)),
        [
            Some("Claude Code runs 2 copies, 60 MiB."),
            Some("Codex runs 1 copy, 10 MiB."),
            None
        ]
    );
}

#[test]
fn what_an_agent_did_not_start_as_its_server_is_no_copy() {
    let mut machine = MadeUpTable::new();
    let editor = machine.lead(INIT, "code");
    let real = machine.start(editor, "srv");

    let terminal = machine.lead(editor, "bash");
    machine.start(terminal, "srv");

    let gateway = machine.start(editor, "/bin/plugdeck serve");
    machine.start(gateway, "srv");

    let foreign = machine.start(editor, "srv");
    machine.row(foreign).is_own = false;

    for ties in [Ties::Plugdeck, Ties::Unpiped] {
        let pid = machine.start(editor, "srv");
        machine.ties.insert(pid, ties);
    }

    let found = machine.found(&[server(Vscode, "srv")]);
    assert_eq!(found, [(real, StartingProgram::Agent(Vscode))]);
}

#[test]
fn an_orphan_was_adopted_and_is_no_service_or_job() {
    let mut machine = MadeUpTable::new();
    let manager = machine.lead(INIT, "/lib/systemd/systemd --user");
    let of_init = machine.leave(INIT, "srv");
    let of_manager = machine.leave(manager, "srv");
    machine.ties.insert(of_manager, Ties::ClosedPipe);

    // A service, a program's live child, and the live child of an adopted program.
    machine.lead(manager, "srv");
    machine.start(INIT, "srv");
    let adopted = machine.leave(INIT, "node inspector.js");
    machine.start(adopted, "srv");

    for ties in [Ties::Plugdeck, Ties::Unpiped, Ties::OpenPipe, Ties::Unknown] {
        let pid = machine.leave(INIT, "srv");
        machine.ties.insert(pid, ties);
    }
    machine.leave(INIT, "plugdeck serve");

    let found = machine.found(&[server(Claude, "srv"), server(Codex, "plugdeck serve")]);
    assert_eq!(
        found,
        [
            (of_init, StartingProgram::Gone),
            (of_manager, StartingProgram::Gone)
        ]
    );
}

#[test]
fn a_package_that_outlives_npm_is_an_orphan() {
    let mut machine = MadeUpTable::new();
    let shell = machine.leave(INIT, "sh -c 'bin -a'");
    let node = machine.start(shell, "node /c/node_modules/.bin/bin -a");
    machine.row(node).package_file = Some("../@x/s/cli.js".into());

    let found = machine.found(&[server(Claude, "npx -y @x/s@latest -a")]);
    assert_eq!(found, [(node, StartingProgram::Gone)]);
    assert_eq!(machine.found(&[server(Claude, "npx -y @x/t -a")]), []);
}
