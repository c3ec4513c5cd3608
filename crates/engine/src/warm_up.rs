//! Building the tables that nearly every decision needs, before the first one does.

use crate::action::proposal::{Action, Proposal};
use crate::detect::{BuiltinDetector, texts};
use crate::facts::blast_radius;
use crate::vocabulary::Kind;

/// A process that decides only once can call this on another thread, while it loads its rules.
pub fn warm_up() {
    let text = "any command";
    kuberein_readers::program_name(text);
    let scan = |text: String| drop(BuiltinDetector::Credentials.find(&texts(Some(&text.into()))));
    scan(text.to_owned());
    let (name, target) = (text.to_owned(), text.to_owned());
    let action = Action {
        kind: Kind::Shell,
        name,
        target,
        params_hash: None,
        params_redacted: None,
        method: None,
    };
    blast_radius::factors(&Proposal::of(action)).for_each(drop);
    // Long texts have patterns of their own, which fewer decisions need.
    scan(text.repeat(100));
}
