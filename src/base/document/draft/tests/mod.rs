mod examples;
mod properties;
pub mod untidy;
