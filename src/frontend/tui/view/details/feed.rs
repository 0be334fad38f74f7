//! What the Log and Traffic tabs say when they have no entries.

use crate::frontend::tui::model::App;

/// `feed_name` is "a log" or "traffic".
pub fn empty_note(app: &App, feed_name: &str) -> String {
    match app.servers() {
        [] => format!("Only a server has {feed_name}."),
        [_] => "Nothing yet.".to_owned(),
        _ => format!("Select one of its servers to see {feed_name}."),
    }
}
