//! Evidence: replaying records, listing and reporting them, and checking a repository against its log.

mod authenticate;
mod chain;
mod compare;
mod export;
mod extent;
mod input;
pub mod parmana;
mod replay;
mod report;
mod story;
mod summary;
mod verify;

pub use export::{CSV_COLUMNS, Filter, Row, export};
pub use input::Records;
pub use replay::{Options, Replayed, replay};
pub use report::Statistics;
pub use story::Story;
pub use summary::{Changed, Place, Problem, Summary, Verdict};
pub use verify::{FileReport, FileStatus, Verification, verify};
