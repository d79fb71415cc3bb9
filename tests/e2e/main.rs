//! The built binary, with real files, processes and HTTP. Only the model is scripted.
#![allow(clippy::disallowed_methods, clippy::panic, clippy::unwrap_used, reason = "tests")]

mod approvals;
mod cli;
mod commands;
mod edits;
mod limits;
mod models;
mod patches;
mod policy;
mod reads;
mod review;
mod support;
