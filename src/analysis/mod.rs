//! Exact answers about policies: one solver, and the questions built on it.
//!
//! [`solver`] asks a SAT solver for a candidate, turns it into real signals and runs the real
//! evaluator on them. A rule is encoded only once it has spoilt a candidate, so a question costs
//! what its own rules cost, and every witness has been confirmed.

mod automata;
mod budget;
mod cases;
mod diff;
mod encode;
mod generate;
mod logic;
mod mutate;
mod numbers;
mod reach;
mod region;
mod safeguards;
mod solver;
mod space;
mod strings;

pub use cases::{Case, Failure, Suite, SuiteResult};
pub use diff::{Diff, Turn, Verdict, diff};
pub use generate::generate;
pub use mutate::{MutationResult, Survivor, mutate};
pub use reach::{Reach, reach};
pub use safeguards::Safeguard;
pub use space::Witness;
