//! The binary's behaviour, through files, pipes and exit codes.

#[path = "../common/mod.rs"]
mod common;
mod machine;

mod auditing;
mod authoring;
mod bad_input;
mod crashes;
mod frozen;
mod gate;
mod governing;
mod manual;
mod races;
mod saved_files;
mod signing;
