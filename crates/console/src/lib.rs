//! The web page on which people approve actions, and see what is in force.
//!
//! Start at [`run`]. `site` has the routes, `access` says who is looking, and `pages` fills in the
//! files of `templates/`. An agent wrote most of what is shown, so it all goes through `text`.

mod access;
mod action;
mod pages;
mod run;
mod site;
mod state;
mod text;
mod times;
mod waiting;

pub use access::{Claims, Provider};
pub use run::{Options, SignIn, run};
