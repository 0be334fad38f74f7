//! Tells from a command line which program runs: a script behind its interpreter, or an agent.

use crate::model::agent::AgentName;

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
const INTERPRETERS: [&str; 7] = ["node", "nodejs", "bun", "python", "ruby", "perl", "php"];

/// For agents whose file has no telling name, or another agent's.
const AGENT_FOLDERS: [(&str, AgentName); 8] = [
    ("/@anthropic-ai/claude-code/", AgentName::Claude),
    ("/claude/versions/", AgentName::Claude),
    ("/@google/gemini-cli/", AgentName::Gemini),
    ("/@github/copilot/", AgentName::Copilot),
    ("/AnthropicClaude/", AgentName::ClaudeDesktop),
    ("/Visual Studio Code.app/", AgentName::Vscode),
    ("/.vscode-server/cli/", AgentName::Vscode),
    ("/.cursor-server/bin/", AgentName::Cursor),
];

/// A file's name, without what Windows adds to a program's, or the version of a Python.
pub fn name(path: &str) -> &str {
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = file.trim_end_matches(".exe");

    let is_in_version = |character: char| character.is_ascii_digit() || character == '.';
    match name.trim_end_matches(is_in_version) {
        "python" | "Python" => "python",
        _ => name,
    }
}

/// The script and its arguments, if the words run one through an interpreter.
pub fn script(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    let program = name(program);
    if !INTERPRETERS.contains(&program) && !SHELLS.contains(&program) {
        return None;
    }

    let start = arguments.iter().position(|word| !word.starts_with('-'))?;
    Some(&arguments[start..])
}

/// The text of `sh -c TEXT`.
pub fn shell_text(words: &[String]) -> Option<&str> {
    let [shell, flag, text] = words else {
        return None;
    };
    let takes_text = matches!(flag.as_str(), "-c" | "-lc");
    (SHELLS.contains(&name(shell)) && takes_text).then_some(text)
}

pub fn is_plugdeck(words: &[String]) -> bool {
    words.first().is_some_and(|path| name(path) == "plugdeck")
}

pub fn agent(words: &[String]) -> Option<AgentName> {
    let own = agent_at(words.first()?);
    if own.is_some() || shell_text(words).is_some() {
        return own;
    }
    agent_at(script(words)?.first()?)
}

fn agent_at(word: &str) -> Option<AgentName> {
    // Electron joins its command line into one word.
    let path = word.split(" --").next().unwrap_or_default();
    let path = path.replace('\\', "/");

    let mut folders = AGENT_FOLDERS.into_iter();
    if let Some((_, agent)) = folders.find(|(folder, _)| path.contains(folder)) {
        return Some(agent);
    }

    let name = name(&path).trim_end_matches(".js");
    match name.split(" Helper").next()? {
        "claude" => Some(AgentName::Claude),
        "codex" => Some(AgentName::Codex),
        "gemini" => Some(AgentName::Gemini),
        "copilot" => Some(AgentName::Copilot),
        "opencode" | ".opencode" => Some(AgentName::Opencode),
        "cursor" | "Cursor" | "cursor-agent" => Some(AgentName::Cursor),
        "code" | "Code" => Some(AgentName::Vscode),
        "Claude" | "claude-desktop" => Some(AgentName::ClaudeDesktop),
        _ => None,
    }
}
