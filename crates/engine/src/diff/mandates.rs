//! Which way a change to a Mandate goes, from its text alone.

use super::Direction;
use crate::model::mandate::Mandate;
use crate::vocabulary::Environment;

impl Mandate {
    /// What each of the `differences` in a cap begins with.
    pub const BUDGET_PREFIX: &str = "budget.";

    /// Each part that differs, and its direction.
    pub fn differences(&self, new: &Self) -> Vec<(Direction, String)> {
        let (Some(was), Some(is)) = (&self.terms, &new.terms) else {
            return vec![(Direction::Doubtful, "changed".to_owned())];
        };
        let mut changes = Vec::new();
        let widened: Vec<_> = was.allowed.widened_by(&is.allowed).collect();
        let narrowed = is.allowed.widened_by(&was.allowed).filter(|it| !widened.contains(it));
        changes.extend(narrowed.map(|axis| (Direction::Tightened, format!("allowed.{axis}"))));
        changes.extend(widened.iter().map(|axis| (Direction::Loosened, format!("allowed.{axis}"))));
        changes.push((Direction::of(was.valid.from, is.valid.from), "valid.from".to_owned()));
        changes.push((Direction::of(is.valid.until, was.valid.until), "valid.until".to_owned()));
        let [was, is] = [self, new].map(|mandate| mandate.caps.unwrap_or_default());
        for (name, was, is) in [
            ("steps", was.steps, is.steps),
            ("tokens", was.tokens, is.tokens),
            ("money_cents", was.money_cents, is.money_cents),
            ("seconds", was.seconds, is.seconds),
        ] {
            // A cap of 0 is no cap, so it sorts above all others.
            let [was, is] = [was, is].map(|cap| (cap == 0, cap));
            changes.push((Direction::of(is, was), format!("{}{name}", Self::BUDGET_PREFIX)));
        }
        changes.retain(|(direction, _)| *direction != Direction::Neutral);
        changes
    }

    /// Whether this Mandate's budget is charged for actions that `other` could cover too.
    pub fn is_charged_before(&self, other: &Self) -> bool {
        let terms = self.terms.as_ref().zip(other.terms.as_ref());
        // The first by name that covers an action is the one charged.
        self.caps.is_some()
            && self.id < other.id
            && terms.is_some_and(|(own, other)| own.allowed.may_overlap(&other.allowed))
    }

    /// Whether the Mandate tightens or loosens when its namespace moves to another environment.
    pub fn moved(&self, from: Environment, to: Environment) -> Direction {
        let refuses = |it| self.terms.as_ref().is_none_or(|own| !own.allowed.has_environment(it));
        Direction::of(refuses(from), refuses(to))
    }
}
