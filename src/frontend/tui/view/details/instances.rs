//! The instances of a server, at the end of its overview.

use crate::frontend::tui::model::App;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::theme;
use crate::model::instance::InstanceInfo;
use crate::model::outline::ServerRow;
use crate::model::project::Project;

pub fn write(page: &mut Page, app: &App, server: &ServerRow) {
    let instances = app.snapshot.instances(server);

    // With nothing more to say, the status above is that of the only one.
    let is_telling = |instance: &InstanceInfo| {
        instance.project.is_some() || instance.pid().is_some() || !instance.users.is_empty()
    };
    if !instances.iter().any(is_telling) {
        return;
    }

    page.heading("Instances");
    for instance in instances {
        let status = StatusLabel::of_status((&instance.status).into());
        page.hanging(status.cell(), &describe(instance, app), theme::PLAIN);

        if instances.len() > 1
            && let Some(failure) = instance.status.last_failure()
        {
            page.indented(&failure.headline(), theme::FAINT);
        }
    }
}

/// "~/shop, pid 41, 62 MiB, used by claude-code, codex"
fn describe(instance: &InstanceInfo, app: &App) -> String {
    let place = match &instance.project {
        None => "every project".to_owned(),
        Some(Project::Folder(folder)) => app.backend.host().abbreviate(folder),
        Some(Project::Unsettled) => "waits for its agent's project".to_owned(),
        Some(Project::Absent) => "no project".to_owned(),
    };

    let mut parts = vec![place];
    if let Some(pid) = instance.pid() {
        parts.push(format!("pid {pid}"));
        parts.extend(app.details.memory.get(&pid).map(ToString::to_string));
    }
    if !instance.users.is_empty() {
        parts.push(format!("used by {}", instance.users.join(", ")));
    }
    parts.join(", ")
}
