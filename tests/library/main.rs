//! The library's behaviour, with keys from fixed seeds and a clock that the tests set.

#[path = "../common/mod.rs"]
mod common;
mod world;

mod approvals;
mod attach;
mod attestations;
mod decisions;
mod diffs;
mod examples;
mod governance;
mod limits;
mod lint;
mod loader;
mod log;
mod needs;
mod offers;
mod operators;
mod replay;
mod reviews;
mod solver;
mod vectors;
