//! The OAuth flows that obtain and renew a server's tokens.

mod bearer;
mod callback;
mod grant;
mod oauth;
mod resource;
mod sign_in;

pub use bearer::{Bearer, Refusal};
pub use sign_in::{CannotRegister, SignIn, SignInRequest};
