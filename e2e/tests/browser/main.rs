//! The console in Chromium, with a real OpenID provider and a real API server. `make test-browser` runs these.

mod approving;
mod chromium;
mod local;
mod overview;
mod site;
mod text;
