//! The record: one hash-chained JSON line for each verdict, written before the verdict is given.
//!
//! A [`Recorder`] writes it. [`each_line`] finds its lines again in a log, and a [`Verifier`] checks them.

mod chain;
mod find;
pub mod sorted;
mod verify;
mod writer;

pub use chain::{FORMAT_PREFIX, Line};
pub use find::each_line;
pub use verify::{ChainReport, Fault, Verifier};
pub use writer::{RecordOptions, Recorder, Stalled};
