//! The record: one hash-chained JSON line for each verdict, written before the verdict is given.
//!
//! A [`Recorder`] writes it, and [`entry::VerdictEntry`] is what a verdict's line holds.
//! [`each_line`] finds its lines again in a log, and a [`Verifier`] checks them.

mod chain;
pub mod entry;
mod find;
mod read;
mod seen;
mod sink;
mod verify;
mod writer;

pub use chain::{FORMAT_PREFIX, Line};
pub use find::each_line;
pub use read::read_verdict;
pub use seen::SeenLines;
pub use sink::Sink;
pub use verify::{ChainReport, Fault, Verifier};
pub use writer::{RecordOptions, Recorder, Stalled};
