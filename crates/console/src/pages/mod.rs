//! One file for each page.

pub mod approvals;
mod notice;
pub mod overview;
pub mod request;
pub mod rules;
mod search;
pub mod sign_in;
mod stage;

pub use notice::Notice;
