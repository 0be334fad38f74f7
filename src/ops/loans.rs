//! Lending the server of an adopted entry to the supervisor.

use std::env;

use anyhow::Context;

use super::{Backend, Engine, OpError, OpResult};
use crate::model::agent::AgentName;
use crate::model::loan::Loan;
use crate::model::server::ServerId;

/// What an adopted entry says on its command line.
pub struct LoanRequest {
    pub lender: ServerId,
    pub command: Vec<String>,
    pub declared: Vec<String>,
}

pub struct ActiveLoan<'a> {
    /// The server's id in the engine's snapshots.
    pub id: ServerId,
    pub engine: &'a Engine,
}

/// Lends the command with this process's variables and folder, which the agent meant for it.
pub async fn lend(backend: &Backend, request: LoanRequest) -> OpResult<ActiveLoan<'_>> {
    let mut words = request.command.into_iter();
    let program = words.next();
    let program =
        program.ok_or_else(|| OpError::Invalid("name a command after `--`".to_owned()))?;

    let folder = env::current_dir().context("cannot find the current folder")?;
    let agent = AgentName::of_server(&request.lender);

    let loan = Loan {
        lender: request.lender,
        program,
        arguments: words.collect(),
        variables: backend.host().variables.clone().into_iter().collect(),
        declared: request.declared.into_iter().collect(),
        folder: folder.into(),
        offers_root: agent.is_none_or(AgentName::offers_its_folder_as_root),
    };
    Ok(ActiveLoan {
        id: loan.id(),
        engine: backend.lending_engine(loan).await,
    })
}
