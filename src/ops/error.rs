//! Why an operation did not happen.

use std::fmt::Display;

use crate::model::call::CallError;
use crate::runtime::auth::CannotRegister;
use crate::sources::install::SeveralPlugins;

pub type OpResult<T> = Result<T, OpError>;

/// A variant is a case that some front end answers in a way of its own.
#[derive(Debug, thiserror::Error)]
pub enum OpError {
    /// The request is wrong, and nothing was tried. A command exits with 2.
    #[error("{0}")]
    Invalid(String),

    /// The source holds several plugins, of which the screen lets the user choose one.
    #[error(transparent)]
    SeveralPlugins(SeveralPlugins),

    /// The server has no OAuth that plugdeck can use, so the screen asks for a key.
    #[error(transparent)]
    NoSignIn(CannotRegister),

    #[error(transparent)]
    Failed(anyhow::Error),
}

impl OpError {
    pub(super) fn invalid(why: impl Display) -> Self {
        Self::Invalid(format!("{why:#}"))
    }

    pub(super) fn failed(why: impl Display) -> Self {
        Self::Failed(anyhow::anyhow!("{why:#}"))
    }
}

impl From<anyhow::Error> for OpError {
    fn from(error: anyhow::Error) -> Self {
        let error = match error.downcast() {
            Ok(several) => return Self::SeveralPlugins(several),
            Err(other) => other,
        };
        match error.downcast() {
            Ok(refusal) => Self::NoSignIn(refusal),
            Err(other) => Self::Failed(other),
        }
    }
}

impl From<CallError> for OpError {
    fn from(error: CallError) -> Self {
        Self::Failed(error.into())
    }
}
