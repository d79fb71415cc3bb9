//! The built binary, with real files, processes and HTTP. Only the model is scripted.
#![allow(clippy::disallowed_methods, clippy::panic, clippy::unwrap_used, reason = "tests")]

#[macro_use]
mod support;

mod alert_command;
mod allowlist;
mod approvals;
mod backends;
mod check;
mod cli;
mod command_limits;
mod commands;
mod context;
mod crashes;
mod edits;
mod exec;
mod git;
mod guards;
mod hooks;
mod incidents;
mod isolation;
mod limits;
mod mistakes;
mod models;
mod ordinary;
mod patches;
mod policy;
mod policy_test;
mod reads;
mod review;
mod staging;
mod syntax;
mod trust;
mod undo;
