//! Plans a lent server. No setting of the workspace applies: it is to run as its agent would run it.

use std::path::PathBuf;
use std::time::Duration;

use super::{Launch, Target};
use crate::model::credentials::ServerIdentity;
use crate::model::loan::Loan;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::project::Project;
use crate::model::scope::Ruling;
use crate::model::server::{
    Inheritance, LocalSpec, MAX_TOOL_CAP, Risk, ServerOrigin, ServerSpec, Share, TIMEOUT_SECONDS,
    Template, Transport, Tuning, WorkingFolder,
};
use crate::model::workspace::Workspace;

/// No agent waits longer for a start.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(600);

/// An agent never gives up on a silent server, so one that works on its own gets a long time.
const LIVENESS: Duration = Duration::from_secs(120);

pub fn target(loan: &Loan, workspace: &Workspace) -> Target {
    let tuning = tuning();
    let root = Project::Folder(PathBuf::from(&loan.folder));

    let launch = Launch {
        spec: ServerSpec::Local(spec(loan)),
        owner: ServerIdentity {
            workspace: workspace.root.clone(),
            origin: origin(loan),
            key: loan.id().to_string(),
        },
        credentials: None,
        passed: Default::default(),
        project: loan.offers_root.then_some(root),
        folder: None,
        pauses: 0,
        liveness: tuning.liveness,
        ca_file: None,
        detached_children: tuning.detached_children,
    };
    Target {
        launch,
        tuning,
        is_runnable: true,
    }
}

/// It shows no command line, in which the agent may have filled in a secret.
pub fn row(loan: &Loan) -> ServerRow {
    let id = loan.id();
    ServerRow {
        key: id.to_string(),
        id,
        origin: origin(loan),
        transport: Some(Transport::Stdio),
        eligibility: Eligibility::Runnable,
        ruling: Ruling::Everywhere,
        file: PathBuf::new(),
        line: 0,
        endpoint: None,
        setting_names: Vec::new(),
        optional_variables: Vec::new(),
        read_variables: Vec::new(),
        uses_project: false,
        tuning: tuning(),
        credentials: None,
        withheld: None,
        earlier_secrets: None,
        headers_helper: None,
        agent_item: None,
    }
}

fn origin(loan: &Loan) -> ServerOrigin {
    let lender = loan.lender.clone();
    ServerOrigin::Lent { lender }
}

fn spec(loan: &Loan) -> LocalSpec {
    // Whoever starts it has them already. Declaring them has them hidden, whatever their names.
    let declared = loan
        .declared
        .iter()
        .filter_map(|(name, value)| Some((name.to_owned(), Template::literal(value.to_str()?))));

    LocalSpec {
        command: Template::literal(&loan.program),
        args: loan.arguments.iter().map(Template::literal).collect(),
        env: declared.collect(),
        inheritance: Inheritance::Whole,
        cwd: WorkingFolder::Fixed(PathBuf::from(&loan.folder)),
        ..LocalSpec::default()
    }
}

/// The agent has limits of its own, and cancels a call that it has given up on.
fn tuning() -> Tuning {
    Tuning {
        share: Some(Share::All),
        max_tools: MAX_TOOL_CAP as usize,
        connect_timeout: CONNECT_TIMEOUT,
        call_timeout: Duration::from_secs_f64(*TIMEOUT_SECONDS.end()),
        liveness: LIVENESS,
        ..Tuning::with_risk(Risk::Low)
    }
}
