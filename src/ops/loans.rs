//! Lending the server of an adopted entry to the supervisor.

use std::env;

use anyhow::Context;

use super::{Backend, OpError, OpResult};
use crate::base::host::variable_key;
use crate::model::agent::AgentName;
use crate::model::loan::Loan;
use crate::model::project::Project;
use crate::model::server::ServerId;
use crate::model::visitor::{Visitor, VisitorKind};

/// What an adopted entry says on its command line.
pub struct LoanRequest {
    pub lender: ServerId,
    pub command: Vec<String>,
    pub declared: Vec<String>,
}

/// This process as the lender of that command, with the variables and the folder that the agent
/// meant for it.
pub fn lender(backend: &Backend, request: LoanRequest) -> OpResult<Visitor> {
    let mut words = request.command.into_iter();
    let program = words.next();
    let program =
        program.ok_or_else(|| OpError::Invalid("name a command after `--`".to_owned()))?;

    let folder = env::current_dir().context("cannot find the current folder")?;
    let agent = AgentName::of_server(&request.lender);

    let variables = &backend.host().variables;
    let declared = request.declared.into_iter().filter_map(|name| {
        let value = variables.get(&variable_key(name.as_ref()))?;
        Some((name, value.clone()))
    });

    let loan = Loan {
        lender: request.lender,
        program,
        arguments: words.collect(),
        declared: declared.collect(),
        folder: folder.clone().into(),
        offers_root: agent.is_none_or(AgentName::offers_its_folder_as_root),
    };
    Ok(Visitor {
        project: Project::Folder(folder),
        only: Some(loan.id()),
        loan: Some(loan),
        ..backend.visitor(VisitorKind::StdioGateway)
    })
}
