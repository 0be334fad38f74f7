//! The OAuth flows that obtain and renew a server's tokens.

mod bearer;
mod callback;
mod grant;
mod http_client;
mod oauth;
mod reach;
mod resource;
mod sign_in;

pub use bearer::{Bearer, Refusal};
pub use sign_in::{CannotRegister, SignIn, SignInRequest};
