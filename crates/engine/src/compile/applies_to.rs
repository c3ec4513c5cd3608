//! Reading an `applies_to`.

use super::adapter_names;
use super::axis::axis;
use super::globs::{Matched, check_in_rule};
use super::reader::{Lint, Object};
use crate::model::applies_to::AppliesTo;
use crate::pattern::Glob;
use crate::place::Place;

pub fn read(parent: &mut Object, lint: &mut Lint) -> Option<AppliesTo> {
    let mut object = parent.child("applies_to", lint)?;
    let applies_to = AppliesTo {
        kinds: axis(&mut object, "kinds", lint),
        name_globs: glob_list(&mut object, "name_globs", check_in_rule, lint),
        target_globs: glob_list(&mut object, "target_globs", check_in_rule, lint),
        environments: axis(&mut object, "environments", lint),
        adapters: glob_list(&mut object, "adapters", check_in_rule, lint),
    };
    adapter_names::check_scope(&applies_to, &object.place, lint);
    object.close(lint);
    Some(applies_to)
}

/// `check` says how a mistaken glob is reported.
pub fn glob_list(
    object: &mut Object,
    key: &'static str,
    check: fn(&Glob, Matched, &Place, &mut Lint),
    lint: &mut Lint,
) -> Option<Vec<Glob>> {
    let globs: Vec<Glob> = axis(object, key, lint)?;
    let matched = if key == "target_globs" { Matched::Text } else { Matched::Name };
    for (index, glob) in globs.iter().enumerate() {
        check(glob, matched, &object.place.key(key).index(index), lint);
    }
    Some(globs)
}
