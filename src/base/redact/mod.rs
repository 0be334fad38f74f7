//! Hides secrets in text that is about to be shown or stored in a log.
//!
//! A [`Redactor`] hides values that are known to be secret. The functions hide what looks like a
//! secret from where it stands, such as a URL's query or the argument after `--token`.

mod command;
mod patterns;
mod redactor;

pub use command::{arguments, script};
pub use patterns::{looks_like_token, names_a_credential, url, user_information};
pub use redactor::Redactor;

/// What is shown in place of a secret.
pub const HIDDEN: &str = "[hidden]";
