//! Countersign keeps an AI agent from authorizing itself.
//!
//! Each module uses only those declared before it. Everything up to [`decision`] is pure: it takes
//! the time and the history as arguments and touches no file, socket or clock. Nothing here prints.
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod error;
pub mod text;
pub mod time;

pub mod json;

pub mod signing;

pub mod policy;

pub mod analysis;

pub mod lint;

pub mod approval;

pub mod governance;

pub mod decision;

pub mod store;

pub mod gate;

pub mod audit;

pub use error::{Error, ErrorKind, Result};
