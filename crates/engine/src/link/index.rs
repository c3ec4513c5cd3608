//! From an action to the few rules that could apply to it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::prefilter::LiteralPrefilter;
use crate::action::field::Slot;
use crate::action::proposal::Proposal;
use crate::model::applies_to::AppliesTo;
use crate::model::rule::Rule;
use crate::pattern::Glob;
use crate::vocabulary::{Environment, Kind};

/// Finds a superset of the rules in scope. Overrides only narrow, so it holds under them too.
#[derive(Debug, Default)]
pub struct Index {
    names: Prefixes,
    targets: Prefixes,
    /// Rules with no literal prefix that can only fire on some literal text, and the same by field.
    prefiltered: Vec<(usize, Classes)>,
    prefilters: BTreeMap<String, LiteralPrefilter<(usize, Classes)>>,
    others: Vec<(usize, Classes)>,
}

/// A set of pairs of kind and environment, one bit each.
#[derive(Clone, Copy, Debug)]
struct Classes(u32);

#[derive(Debug, Default)]
struct Prefixes {
    rules: HashMap<Box<[u8]>, Vec<(usize, Classes)>>,
    lengths: BTreeSet<usize>,
}

impl Index {
    pub fn insert(&mut self, position: usize, rule @ Rule { applies_to, .. }: &Rule) {
        let entry = (position, Classes::of(applies_to));
        let shortest = |globs: &Option<Vec<Glob>>| {
            globs.iter().flatten().map(|glob| glob.prefix().len()).min().unwrap_or(0)
        };
        match (shortest(&applies_to.name_globs), shortest(&applies_to.target_globs)) {
            (0, 0) => self.insert_unscoped(rule, entry),
            (name, target) if name >= target => {
                self.names.insert(applies_to.name_globs.iter().flatten(), entry)
            }
            _ => self.targets.insert(applies_to.target_globs.iter().flatten(), entry),
        }
    }

    fn insert_unscoped(&mut self, rule: &Rule, entry: (usize, Classes)) {
        // A check is reported even when its rule does not fire.
        let when = rule.when.as_ref().filter(|_| rule.check.is_none());
        let Some(fields) = when.and_then(|when| when.needles()) else {
            return self.others.push(entry);
        };
        self.prefiltered.push(entry);
        for (path, needles) in fields {
            let prefilter = self
                .prefilters
                .entry(path.text.clone())
                .or_insert_with(|| LiteralPrefilter::new(path));
            prefilter.insert(needles, entry);
        }
    }

    /// Positions, in no order and some twice. Given `slots`, it may leave out rules whose `when` is false.
    pub fn candidates(&self, proposal: &Proposal, slots: Option<&[Slot<'_>]>) -> Vec<usize> {
        let Proposal { action, context, .. } = proposal;
        let class = Classes::bit(action.kind, context.environment);
        let mut positions = Vec::with_capacity(64);
        let mut take = |(position, classes): &(usize, Classes)| {
            if classes.0 & class != 0 {
                positions.push(*position);
            }
        };
        self.others.iter().for_each(&mut take);
        self.names.of(&action.name).chain(self.targets.of(&action.target)).for_each(&mut take);
        match slots {
            Some(slots) => self
                .prefilters
                .values()
                .for_each(|prefilter| prefilter.candidates(slots, &mut take)),
            None => self.prefiltered.iter().for_each(take),
        }
        positions
    }
}

impl Classes {
    fn bit(kind: Kind, environment: Environment) -> u32 {
        1 << (kind as usize * Environment::ALL.len() + environment as usize)
    }

    fn of(applies_to: &AppliesTo) -> Self {
        let environments = applies_to.environments.as_deref().unwrap_or(Environment::ALL);
        let kinds = applies_to.kinds.as_deref().unwrap_or(Kind::ALL).iter();
        let bits = kinds
            .flat_map(|kind| environments.iter().map(|environment| Self::bit(*kind, *environment)));
        Self(bits.fold(0, |all, bit| all | bit))
    }
}

impl Prefixes {
    /// Bounds the lookups for one text.
    const LONGEST: usize = 64;

    fn insert<'a>(&mut self, globs: impl Iterator<Item = &'a Glob>, entry: (usize, Classes)) {
        for glob in globs {
            let prefix: Box<[u8]> = glob.prefix().bytes().take(Self::LONGEST).collect();
            self.lengths.insert(prefix.len());
            self.rules.entry(prefix).or_default().push(entry);
        }
    }

    fn of<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a (usize, Classes)> {
        let prefixes = self.lengths.iter().map_while(|length| text.as_bytes().get(..*length));
        prefixes.filter_map(|prefix| self.rules.get(prefix)).flatten()
    }
}
