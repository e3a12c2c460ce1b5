//! The gate: deciding, releasing and notifying; dry runs beside it; and its making and replacement.

mod decide;
mod http;
mod life;
mod locate;
mod mail;
mod notices;
mod observer;
mod release;
mod stream;
mod webhook;

pub use decide::{Decided, Gate};
pub use life::{init, new_gate, propose_gate, write_log};
pub use locate::{find_decision, later_gate, ledgers_of};
pub use notices::{Courier, NoticeReport, Settings, notify};
pub use observer::{DryRun, DryRunOptions, Observer, Sight};
pub use release::Released;
pub use stream::{Answer, decide_stream, eval_stream};
