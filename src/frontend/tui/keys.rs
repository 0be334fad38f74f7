//! The table of keys: one row for each, with its action and its help.
//!
//! The key bar and the help are both made from it.

use crossterm::event::KeyCode::{
    self, BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

use self::Key::{Control, Plain};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Arrange(Arrangement),
    Left,
    Right,
    Toggle,
    ToggleInProject,
    Sync,
    Pin,
    Export,
    Usage,
    BlockUnused,
    Review,
    Adopt,
    Undo,
    ListChanges,
    Connect,
    Disconnect,
    EndOrphans,
    Restart,
    Enter,
    OtherPane,
    PreviousTab,
    NextTab,
    Log,
    Tools,
    Catalog,
    Filter,
    ProblemsOnly,
    Edit,
    Settings,
    Copy,
    Install,
    Update,
    RollBack,
    Remove,
    GiveCredentials,
    Forget,
    AddServer,
    AddMarketplace,
    NewPlugin,
    Link,
    Unlink,
    KeepOne,
    Rescan,
    Help,
    Back,
    Quit,
    Interrupt,
    Suspend,
    Agree,
    AgreeOtherwise,
    Decline,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

/// What makes a long tree easy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrangement {
    FoldAll,
    UnfoldAll,
    NextGroup,
    PreviousGroup,
    Sort,
    Mark,
    MarkAll,
}

/// Which keys are listened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Browsing,
    /// Letters are text.
    Typing,
    Confirming,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Plain(KeyCode),
    Control(char),
}

/// A section of the help.
pub struct KeyGroup {
    pub title: &'static str,
    mode: Mode,
    pub bindings: &'static [KeyBinding],
}

pub struct KeyBinding {
    /// The first is the one that the key bar shows.
    pub keys: &'static [Key],
    action: Action,
    pub help: &'static str,
}

const fn bind(keys: &'static [Key], action: Action, help: &'static str) -> KeyBinding {
    KeyBinding { keys, action, help }
}

#[rustfmt::skip]
pub const GROUPS: [KeyGroup; 10] = [
    KeyGroup { title: "Switch", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char(' '))], Action::Toggle, "enable or disable; block or keep a tool"),
        bind(&[Plain(Char('p'))], Action::ToggleInProject, "the same, for this project only"),
        bind(&[Plain(Char('v')), Plain(Char('m'))], Action::Arrange(Arrangement::Mark), "mark, for space to switch several"),
        bind(&[Plain(Char('V')), Control('a')], Action::Arrange(Arrangement::MarkAll), "mark all that are shown"),
    ]},
    KeyGroup { title: "Run and mend", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char('c'))], Action::Connect, "connect; try a copy of an agent's server"),
        bind(&[Plain(Char('x'))], Action::Disconnect, "disconnect"),
        bind(&[Plain(Char('r'))], Action::Restart, "restart; after a result, call again"),
        bind(&[Plain(Char('a'))], Action::GiveCredentials, "sign in, or give a secret"),
        bind(&[Plain(Char('F'))], Action::Forget, "forget a secret or a sign-in"),
        bind(&[Plain(Char('s'))], Action::Settings, "settings; save a result"),
        bind(&[Plain(Char('e'))], Action::Edit, "edit the declaring file"),
    ]},
    KeyGroup { title: "Add and remove", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char('i'))], Action::Install, "find and install a plugin or server"),
        bind(&[Plain(Char('A'))], Action::AddServer, "add a server; or just paste its snippet"),
        bind(&[Plain(Char('M'))], Action::AddMarketplace, "add a marketplace"),
        bind(&[Plain(Char('W'))], Action::NewPlugin, "write a new plugin of your own"),
        bind(&[Plain(Char('u'))], Action::Update, "update the plugin"),
        bind(&[Plain(Char('U'))], Action::RollBack, "roll it back to its previous version"),
        bind(&[Plain(Char('D'))], Action::Remove, "remove it, or your or an agent's server"),
    ]},
    KeyGroup { title: "Agents", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char('L'))], Action::Link, "link the agent, or mend its link"),
        bind(&[Plain(Char('N'))], Action::Unlink, "unlink it"),
        bind(&[Plain(Char('O'))], Action::Adopt, "adopt an agent's servers; hand one back"),
        bind(&[Plain(Char('d'))], Action::KeepOne, "keep one copy of a doubled plugin"),
        bind(&[Plain(Char('X'))], Action::EndOrphans, "end processes that were left behind"),
        bind(&[Plain(Char('z'))], Action::Undo, "undo a change to an agent's files"),
        bind(&[Plain(Char('Z'))], Action::ListChanges, "list the changes that z can undo"),
    ]},
    KeyGroup { title: "Share and review", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char('S'))], Action::Sync, "sync with the project's .plugdeck.json"),
        bind(&[Plain(Char('P'))], Action::Pin, "pin the plugin's commit there"),
        bind(&[Plain(Char('E'))], Action::Export, "export the workspace"),
        bind(&[Plain(Char('w'))], Action::Usage, "usage: what is worth keeping"),
        bind(&[Plain(Char('b'))], Action::BlockUnused, "there, block the unused tools"),
        bind(&[Plain(Char('C'))], Action::Review, "review and accept changed tools"),
    ]},
    KeyGroup { title: "Look", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Enter)], Action::Enter, "details; call a tool; read an item"),
        bind(&[Plain(Tab), Plain(BackTab)], Action::OtherPane, "other pane"),
        bind(&[Plain(Char('['))], Action::PreviousTab, "previous tab"),
        bind(&[Plain(Char(']'))], Action::NextTab, "next tab"),
        bind(&[Plain(Char('l'))], Action::Log, "log"),
        bind(&[Plain(Char('t'))], Action::Tools, "tools"),
        bind(&[Plain(Char('T'))], Action::Catalog, "search every server's tools"),
        bind(&[Plain(Char('/'))], Action::Filter, "filter; search tools, log or traffic"),
        bind(&[Plain(Char('!'))], Action::ProblemsOnly, "problems only"),
        bind(&[Plain(Char('o'))], Action::Arrange(Arrangement::Sort), "order by name, status or tokens"),
        bind(&[Plain(Char('y'))], Action::Copy, "copy"),
    ]},
    KeyGroup { title: "Move", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char('j')), Plain(Down)], Action::Move(Motion::Down), "down"),
        bind(&[Plain(Char('k')), Plain(Up)], Action::Move(Motion::Up), "up"),
        bind(&[Plain(Char('g')), Plain(Home)], Action::Move(Motion::First), "first"),
        bind(&[Plain(Char('G')), Plain(End)], Action::Move(Motion::Last), "last; follow the log"),
        bind(&[Plain(PageUp), Control('u')], Action::Move(Motion::PageUp), "page up"),
        bind(&[Plain(PageDown), Control('d')], Action::Move(Motion::PageDown), "page down"),
        bind(&[Plain(Left)], Action::Left, "fold; back to the tree"),
        bind(&[Plain(Right)], Action::Right, "unfold, then skills; all about a tool"),
        bind(&[Plain(Char('-'))], Action::Arrange(Arrangement::FoldAll), "fold every plugin, then every agent"),
        bind(&[Plain(Char('=')), Plain(Char('+'))], Action::Arrange(Arrangement::UnfoldAll), "unfold every agent, then every plugin"),
        bind(&[Plain(Char('}')), Plain(Char('J'))], Action::Arrange(Arrangement::NextGroup), "next group"),
        bind(&[Plain(Char('{')), Plain(Char('K'))], Action::Arrange(Arrangement::PreviousGroup), "previous group"),
    ]},
    KeyGroup { title: "plugdeck", mode: Mode::Browsing, bindings: &[
        bind(&[Plain(Char('R'))], Action::Rescan, "rescan the workspace and the agents"),
        bind(&[Plain(Char('?'))], Action::Help, "help"),
        bind(&[Plain(Esc)], Action::Back, "back; cancel"),
        bind(&[Plain(Char('q'))], Action::Quit, "stop the servers and quit"),
        bind(&[Control('c')], Action::Interrupt, "the same; twice kills them at once"),
        bind(&[Control('z')], Action::Suspend, "suspend"),
    ]},
    KeyGroup { title: "While typing", mode: Mode::Typing, bindings: &[
        bind(&[Plain(Enter)], Action::Enter, "submit"),
        bind(&[Plain(Esc)], Action::Back, "cancel"),
        bind(&[Plain(Tab)], Action::OtherPane, "next field; from a search to its list"),
        bind(&[Plain(Down)], Action::Move(Motion::Down), "next"),
        bind(&[Plain(Up), Plain(BackTab)], Action::Move(Motion::Up), "previous"),
        bind(&[Plain(PageUp)], Action::Move(Motion::PageUp), "page up"),
        bind(&[Plain(PageDown)], Action::Move(Motion::PageDown), "page down"),
        bind(&[Control('o')], Action::Edit, "write the arguments in $EDITOR"),
        bind(&[Control('y')], Action::Copy, "copy the sign-in address"),
    ]},
    KeyGroup { title: "When asked", mode: Mode::Confirming, bindings: &[
        bind(&[Plain(Char('y'))], Action::Agree, "yes"),
        bind(&[Plain(Char('n'))], Action::Decline, "no"),
        bind(&[Plain(Char('p'))], Action::AgreeOtherwise, "install for this project; remove with data"),
    ]},
];

/// The bindings that work in a mode: its own, and then those that it shares with browsing.
fn active_bindings(mode: Mode) -> impl Iterator<Item = &'static KeyBinding> {
    let shared = own_bindings(Mode::Browsing).filter(move |binding| is_shared(binding, mode));
    own_bindings(mode).chain(shared)
}

fn own_bindings(mode: Mode) -> impl Iterator<Item = &'static KeyBinding> {
    GROUPS
        .iter()
        .filter(move |group| group.mode == mode)
        .flat_map(|group| group.bindings)
}

/// A question keeps every browsing key that it has no use for. ctrl-c and ctrl-z work everywhere.
fn is_shared(binding: &KeyBinding, mode: Mode) -> bool {
    mode == Mode::Confirming || matches!(binding.action, Action::Interrupt | Action::Suspend)
}

pub fn action(event: KeyEvent, mode: Mode) -> Option<Action> {
    if event.modifiers.contains(KeyModifiers::ALT) {
        return None;
    }

    let key = match event.code {
        Char(letter) if event.modifiers.contains(KeyModifiers::CONTROL) => Control(letter),
        code => Plain(code),
    };
    let binding = active_bindings(mode).find(|binding| binding.keys.contains(&key))?;
    Some(binding.action)
}

/// The name of an action's first key.
pub fn label(action: Action, mode: Mode) -> String {
    let binding = active_bindings(mode).find(|binding| binding.action == action);
    let key = binding.and_then(|binding| binding.keys.first());
    key.map(Key::label).unwrap_or_default()
}

impl Key {
    pub fn label(&self) -> String {
        match self {
            Control(letter) => format!("ctrl-{letter}"),
            Plain(Char(' ')) => "space".to_owned(),
            Plain(Char(letter)) => letter.to_string(),
            Plain(Up) => "↑".to_owned(),
            Plain(Down) => "↓".to_owned(),
            Plain(Left) => "←".to_owned(),
            Plain(Right) => "→".to_owned(),
            Plain(PageUp) => "PgUp".to_owned(),
            Plain(PageDown) => "PgDn".to_owned(),
            Plain(BackTab) => "⇧tab".to_owned(),
            Plain(Enter) => "enter".to_owned(),
            Plain(other) => other.to_string().to_lowercase(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press(key: Key) -> KeyEvent {
        match key {
            Plain(code) => KeyEvent::from(code),
            Control(letter) => KeyEvent::new(Char(letter), KeyModifiers::CONTROL),
        }
    }

    #[test]
    fn every_key_in_the_help_does_what_the_help_says() {
        for group in &GROUPS {
            for binding in group.bindings {
                for key in binding.keys {
                    let found = action(press(*key), group.mode);
                    assert_eq!(found, Some(binding.action), "{}", key.label());
                }
            }
        }
    }
}
