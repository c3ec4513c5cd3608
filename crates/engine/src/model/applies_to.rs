//! The coarse filter that comes before a rule's `when`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::action::proposal::Proposal;
use crate::pattern::Glob;
use crate::vocabulary::{Environment, Kind};

/// Every list given must hold. An absent list means any.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct AppliesTo {
    /// Kinds of action.
    pub kinds: Option<Vec<Kind>>,
    /// Globs, of which one must match the action's name.
    pub name_globs: Option<Vec<Glob>>,
    /// Globs, of which one must match the action's target.
    pub target_globs: Option<Vec<Glob>>,
    /// Environments.
    pub environments: Option<Vec<Environment>>,
    /// Globs, of which one must match `context.adapter`.
    pub adapters: Option<Vec<Glob>>,
}

impl AppliesTo {
    /// The first axis that leaves the proposal out.
    pub(crate) fn first_miss(&self, proposal: &Proposal) -> Option<&'static str> {
        let Proposal { action, context, .. } = proposal;
        if misses(&self.kinds, |kind| *kind == action.kind) {
            Some("kinds")
        } else if misses(&self.environments, |environment| *environment == context.environment) {
            Some("environments")
        } else if misses(&self.name_globs, |glob| glob.matches(&action.name)) {
            Some("name_globs")
        } else if misses(&self.target_globs, |glob| glob.matches(&action.target)) {
            Some("target_globs")
        } else if misses(&self.adapters, |glob| glob.matches(&context.adapter)) {
            Some("adapters")
        } else {
            None
        }
    }

    pub(crate) fn has_environment(&self, environment: Environment) -> bool {
        !misses(&self.environments, |it| *it == environment)
    }

    /// The axes on which `narrower` cannot be shown to stay inside this.
    pub(crate) fn widened_by(&self, narrower: &Self) -> impl Iterator<Item = &'static str> {
        [
            ("kinds", widens(&self.kinds, &narrower.kinds, all_among)),
            ("name_globs", widens(&self.name_globs, &narrower.name_globs, Glob::all_within)),
            ("target_globs", widens(&self.target_globs, &narrower.target_globs, Glob::all_within)),
            ("environments", widens(&self.environments, &narrower.environments, all_among)),
            ("adapters", widens(&self.adapters, &narrower.adapters, Glob::all_within)),
        ]
        .into_iter()
        .filter_map(|(axis, widened)| widened.then_some(axis))
    }

    /// False only if no action can be in both.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        fn meet<T>(
            one: &Option<Vec<T>>,
            other: &Option<Vec<T>>,
            meets: fn(&T, &T) -> bool,
        ) -> bool {
            !misses(one, |one| !misses(other, |other| meets(one, other)))
        }
        let globs = |one: &Glob, other: &Glob| {
            one.prefix().starts_with(other.prefix()) || other.prefix().starts_with(one.prefix())
        };
        meet(&self.kinds, &other.kinds, PartialEq::eq)
            && meet(&self.environments, &other.environments, PartialEq::eq)
            && meet(&self.name_globs, &other.name_globs, globs)
            && meet(&self.target_globs, &other.target_globs, globs)
    }

    pub(crate) fn globs(&self) -> impl Iterator<Item = &Glob> {
        [&self.name_globs, &self.target_globs, &self.adapters].into_iter().flatten().flatten()
    }
}

fn misses<T>(axis: &Option<Vec<T>>, holds: impl Fn(&T) -> bool) -> bool {
    axis.as_ref().is_some_and(|items| !items.iter().any(holds))
}

fn widens<T>(
    old: &Option<Vec<T>>,
    new: &Option<Vec<T>>,
    is_within: fn(&[T], &[T]) -> bool,
) -> bool {
    old.as_ref().is_some_and(|old| new.as_ref().is_none_or(|new| !is_within(new, old)))
}

fn all_among<T: PartialEq>(new: &[T], old: &[T]) -> bool {
    new.iter().all(|item| old.contains(item))
}
