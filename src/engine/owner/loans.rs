//! The servers that agents have lent. Each runs for as long as anyone lends it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinSet;

use crate::engine::exchange::EventSender;
use crate::model::loan::{LentServer, Loan};
use crate::model::server::ServerId;
use crate::model::tool::ToolList;
use crate::model::workspace::Workspace;
use crate::plan::{self, Target};
use crate::runtime::supervisor::Supervisor;

#[derive(Default)]
pub struct Loans {
    by_id: BTreeMap<ServerId, OpenLoans>,

    /// One task for each loan, which ends with it.
    endings: JoinSet<EndedLoan>,
}

/// Those of one server.
struct OpenLoans {
    target: Arc<Target>,
    folder: PathBuf,
    lenders: Vec<ServerId>,
}

pub struct EndedLoan {
    id: ServerId,
    lender: ServerId,
}

impl Loans {
    pub fn contains(&self, id: &ServerId) -> bool {
        self.by_id.contains_key(id)
    }

    /// The loan lasts until its exchange is closed. Returns its server's id.
    pub fn add(
        &mut self,
        loan: Loan,
        events: EventSender,
        workspace: &Workspace,
        supervisor: &Supervisor,
    ) -> ServerId {
        let id = loan.id();
        let target = Arc::new(plan::loans::target(&loan, workspace));
        tracing::info!(server = %id, lender = %loan.lender, "an agent lent a server");

        let open = self.by_id.entry(id.clone()).or_insert_with(|| OpenLoans {
            target: target.clone(),
            folder: loan.folder.into(),
            lenders: Vec::new(),
        });
        open.lenders.push(loan.lender.clone());

        // What failed with one agent's variables, such as its PATH, may work with the next one's.
        let status = supervisor.machine().status(&id);
        if status.is_some_and(|status| status.last_failure().is_some()) {
            open.target = target;
        }

        let ended = EndedLoan {
            id: id.clone(),
            lender: loan.lender,
        };
        self.endings.spawn(async move {
            events.closed().await;
            ended
        });
        id
    }

    /// `None` at once when there is no loan. Safe to cancel.
    pub async fn next_ending(&mut self) -> Option<EndedLoan> {
        self.endings.join_next().await?.ok()
    }

    pub fn remove(&mut self, ended: &EndedLoan) {
        let EndedLoan { id, lender } = ended;
        tracing::info!(server = %id, %lender, "a loan has ended");

        let Some(open) = self.by_id.get_mut(id) else {
            return;
        };
        if let Some(index) = open.lenders.iter().position(|other| other == lender) {
            open.lenders.remove(index);
        }
        if open.lenders.is_empty() {
            self.by_id.remove(id);
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = (ServerId, Arc<Target>)> {
        let loans = self.by_id.iter();
        loans.map(|(id, open)| (id.clone(), open.target.clone()))
    }

    pub fn servers(&self, supervisor: &Supervisor) -> BTreeMap<ServerId, LentServer> {
        let describe = |(id, open): (&ServerId, &OpenLoans)| {
            let server = LentServer {
                status: supervisor.machine().status(id)?.clone(),
                folder: open.folder.clone(),
                lenders: open.lenders.clone(),
            };
            Some((id.clone(), server))
        };
        self.by_id.iter().filter_map(describe).collect()
    }

    pub fn tools(&self, supervisor: &Supervisor) -> BTreeMap<ServerId, Arc<ToolList>> {
        let with_tools = |id: &ServerId| Some((id.clone(), supervisor.tools(id)?.clone()));
        self.by_id.keys().filter_map(with_tools).collect()
    }
}
