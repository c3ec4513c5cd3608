//! Deciding an action from start to finish, with no HTTP and no Kubernetes types.
//!
//! Start at [`Pipeline::decide`]. It takes a [`Request`], and reaches the outside through small
//! traits: [`PolicySource`], [`Detectors`], [`Observer`], and the stores in [`approval`] and [`usage`].

mod advice;
pub mod approval;
mod caller;
mod decided;
mod detectors;
mod entry;
mod error;
mod locks;
mod pipeline;
pub mod policy;
mod prepared;
mod refusal;
mod request;
pub mod usage;

pub use caller::{Account, CallerContext, LOCAL_USER, PolicySource};
pub use decided::{Answer, Comparison, Decided};
pub use detectors::{Detectors, run_detectors};
pub use error::Error;
pub use locks::{KeyedLockGuard, KeyedLocks};
pub use pipeline::{Observer, Pipeline, Services};
pub use refusal::{cannot_judge, masking_notice, prompt, refusal};
pub use request::{Adapted, Binding, Repeat, Request, Submission};
