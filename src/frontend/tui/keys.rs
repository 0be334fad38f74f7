//! Every key, with its action and its help, in one row. The key bar and the help are both made from these.

use crossterm::event::KeyCode::{
    self, BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Left,
    Right,
    Toggle,
    Connect,
    Disconnect,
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
    SignIn,
    Forget,
    AddServer,
    AddMarketplace,
    Rescan,
    Help,
    Back,
    Quit,
    Interrupt,
    Suspend,
    Agree,
    AgreeAndPurge,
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

pub struct KeyGroup {
    pub title: &'static str,
    mode: Mode,
    pub bindings: &'static [(&'static [Key], Action, &'static str)],
}

use Key::{Control, Plain};

#[rustfmt::skip]
pub const GROUPS: [KeyGroup; 6] = [
    KeyGroup { title: "Switch", mode: Mode::Browsing, bindings: &[
        (&[Plain(Char(' '))], Action::Toggle, "enable or disable; block or allow a tool"),
        (&[Plain(Char('c'))], Action::Connect, "connect"),
        (&[Plain(Char('x'))], Action::Disconnect, "disconnect"),
        (&[Plain(Char('r'))], Action::Restart, "restart; after a result, call again"),
        (&[Plain(Char('a'))], Action::SignIn, "sign in, or give a secret"),
        (&[Plain(Char('F'))], Action::Forget, "forget a secret or a sign-in"),
        (&[Plain(Char('s'))], Action::Settings, "server settings; save a result"),
        (&[Plain(Char('e'))], Action::Edit, "edit the declaring file"),
        (&[Plain(Char('i'))], Action::Install, "install a plugin"),
        (&[Plain(Char('u'))], Action::Update, "update the plugin"),
        (&[Plain(Char('U'))], Action::RollBack, "roll it back to its previous version"),
        (&[Plain(Char('D'))], Action::Remove, "remove it, or a server of your own"),
        (&[Plain(Char('A'))], Action::AddServer, "add a server of your own"),
        (&[Plain(Char('M'))], Action::AddMarketplace, "add a marketplace"),
    ]},
    KeyGroup { title: "Look", mode: Mode::Browsing, bindings: &[
        (&[Plain(Enter)], Action::Enter, "details; call a tool; read an item"),
        (&[Plain(Tab), Plain(BackTab)], Action::OtherPane, "other pane"),
        (&[Plain(Char('['))], Action::PreviousTab, "previous tab"),
        (&[Plain(Char(']'))], Action::NextTab, "next tab"),
        (&[Plain(Char('l'))], Action::Log, "log"),
        (&[Plain(Char('t'))], Action::Tools, "tools"),
        (&[Plain(Char('T'))], Action::Catalog, "search every server's tools"),
        (&[Plain(Char('/'))], Action::Filter, "filter; search tools, log or traffic"),
        (&[Plain(Char('!'))], Action::ProblemsOnly, "problems only"),
        (&[Plain(Char('y'))], Action::Copy, "copy"),
    ]},
    KeyGroup { title: "Move", mode: Mode::Browsing, bindings: &[
        (&[Plain(Char('j')), Plain(Down)], Action::Move(Motion::Down), "down"),
        (&[Plain(Char('k')), Plain(Up)], Action::Move(Motion::Up), "up"),
        (&[Plain(Char('g')), Plain(Home)], Action::Move(Motion::First), "first"),
        (&[Plain(Char('G')), Plain(End)], Action::Move(Motion::Last), "last; follow the log"),
        (&[Plain(PageUp), Control('u')], Action::Move(Motion::PageUp), "page up"),
        (&[Plain(PageDown), Control('d')], Action::Move(Motion::PageDown), "page down"),
        (&[Plain(Left)], Action::Left, "fold; back to the tree"),
        (&[Plain(Right)], Action::Right, "unfold; all about a tool"),
    ]},
    KeyGroup { title: "plugdeck", mode: Mode::Browsing, bindings: &[
        (&[Plain(Char('R'))], Action::Rescan, "rescan the workspace"),
        (&[Plain(Char('?'))], Action::Help, "help"),
        (&[Plain(Esc)], Action::Back, "back; cancel"),
        (&[Plain(Char('q'))], Action::Quit, "stop the servers and quit"),
        (&[Control('c')], Action::Interrupt, "the same; twice kills them at once"),
        (&[Control('z')], Action::Suspend, "suspend"),
    ]},
    KeyGroup { title: "While typing", mode: Mode::Typing, bindings: &[
        (&[Plain(Enter)], Action::Enter, "submit"),
        (&[Plain(Esc)], Action::Back, "cancel"),
        (&[Plain(Tab)], Action::OtherPane, "next field; from a search to its list"),
        (&[Plain(Down)], Action::Move(Motion::Down), "next"),
        (&[Plain(Up), Plain(BackTab)], Action::Move(Motion::Up), "previous"),
        (&[Plain(PageUp)], Action::Move(Motion::PageUp), "page up"),
        (&[Plain(PageDown)], Action::Move(Motion::PageDown), "page down"),
        (&[Control('o')], Action::Edit, "write the arguments in $EDITOR"),
        (&[Control('y')], Action::Copy, "copy the sign-in address"),
    ]},
    KeyGroup { title: "When asked", mode: Mode::Confirming, bindings: &[
        (&[Plain(Char('y'))], Action::Agree, "yes"),
        (&[Plain(Char('n'))], Action::Decline, "no"),
        (&[Plain(Char('p'))], Action::AgreeAndPurge, "remove, and delete the data too"),
    ]},
];

/// The bindings of a mode. What a question leaves alone works as in browsing, and so do the two ways out.
fn bindings(mode: Mode) -> impl Iterator<Item = &'static (&'static [Key], Action, &'static str)> {
    let of = |mode| {
        GROUPS
            .iter()
            .filter(move |group| group.mode == mode)
            .flat_map(|group| group.bindings)
    };
    let is_shared = move |action| {
        mode == Mode::Confirming || matches!(action, Action::Interrupt | Action::Suspend)
    };
    of(mode).chain(of(Mode::Browsing).filter(move |(_, action, _)| is_shared(*action)))
}

pub fn action(event: KeyEvent, mode: Mode) -> Option<Action> {
    let key = match event.code {
        _ if event.modifiers.contains(KeyModifiers::ALT) => return None,
        Char(letter) if event.modifiers.contains(KeyModifiers::CONTROL) => Control(letter),
        code => Plain(code),
    };
    bindings(mode)
        .find(|(keys, ..)| keys.contains(&key))
        .map(|(_, action, _)| *action)
}

/// The first key of an action.
pub fn label(action: Action, mode: Mode) -> String {
    bindings(mode)
        .find(|(_, bound, _)| *bound == action)
        .and_then(|(keys, ..)| keys.first())
        .map(Key::label)
        .unwrap_or_default()
}

impl Key {
    pub fn label(&self) -> String {
        let name = match self {
            Control(letter) => return format!("ctrl-{letter}"),
            Plain(Char(' ')) => "space",
            Plain(Char(letter)) => return letter.to_string(),
            Plain(Up) => "↑",
            Plain(Down) => "↓",
            Plain(Left) => "←",
            Plain(Right) => "→",
            Plain(PageUp) => "PgUp",
            Plain(PageDown) => "PgDn",
            Plain(BackTab) => "⇧tab",
            Plain(Enter) => "enter",
            Plain(other) => return other.to_string().to_lowercase(),
        };
        name.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_in_the_help_does_what_the_help_says() {
        for group in &GROUPS {
            for (key, expected) in group
                .bindings
                .iter()
                .flat_map(|(keys, action, _)| keys.iter().map(move |key| (key, action)))
            {
                let event = match *key {
                    Plain(code) => KeyEvent::from(code),
                    Control(letter) => KeyEvent::new(Char(letter), KeyModifiers::CONTROL),
                };
                assert_eq!(
                    action(event, group.mode),
                    Some(*expected),
                    "{}",
                    key.label()
                );
            }
        }
    }
}
