//! One field and one operator.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{FieldPath, FieldTest, NamedPaths, Truth};
use crate::action::field::Slot;
use crate::pattern::{BUDGET, Glob, MarkedTexts, Pattern};

#[derive(Debug, Serialize)]
pub struct Leaf {
    #[serde(rename = "field")]
    pub path: FieldPath,
    #[serde(flatten)]
    pub test: Test,
    #[serde(skip)]
    pub named_paths: Option<NamedPaths>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Equals(Value),
    NotEquals(Value),
    In(Box<Set>),
    NotIn(Box<Set>),
    Glob(OneOrMany),
    Regex(#[serde(serialize_with = "pattern_text")] Arc<Pattern>),
    Exists(bool),
    Contains(Value),
    #[serde(untagged)]
    Compare(NumberTest),
    #[serde(untagged)]
    OtherField(Box<FieldTest>),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NumberTest {
    Gt(f64),
    Gte(f64),
    Lt(f64),
    Lte(f64),
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum OneOrMany {
    One(Glob),
    Many(Vec<Glob>),
}

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Set {
    members: Vec<Value>,
    /// Long lists are lists of names, and each may be tried against many values.
    #[serde(skip)]
    texts: HashSet<String>,
    #[serde(skip)]
    has_lists: bool,
}

impl Leaf {
    pub fn new(path: FieldPath, test: Test) -> Self {
        Self { named_paths: NamedPaths::of(&path, &test), path, test }
    }

    /// `slot` is where its path starts. Of several values one must pass or, under a `not`, all.
    pub fn holds(&self, slot: Slot<'_>, marked: &MarkedTexts, negated: bool) -> Truth {
        let FieldPath { field, keys, .. } = &self.path;
        if matches!(slot, Slot::Absent) && field.is_history() {
            return Err(format!("no history is kept here, so {} is unknown", field.path));
        }
        if let Test::Regex(pattern) = &self.test {
            self.afford(pattern, slot)?;
        }
        let mut decides = |value: Slot<'_>| match &self.test {
            Test::Regex(pattern) => {
                matches(value, negated, |text| pattern.matches_with(text, marked)) != negated
            }
            test => test.passes(value, negated) != negated,
        };
        let opens_lists = self.test.is_of_single_values();
        let mut each = |value: Slot<'_>| {
            if opens_lists { value.has_element(&mut decides) } else { decides(value) }
        };
        Ok(slot.reaches(keys, &mut each) != negated)
    }

    /// Whether it holds once text that spells a number or a boolean counts as that too. That can
    /// only make a rule fire: such text still passes no allow list.
    pub fn holds_with_coercion(
        &self,
        slot: Slot<'_>,
        marked: &MarkedTexts,
        negated: bool,
    ) -> Truth {
        let holds = self.holds(slot, marked, negated)?;
        let is_inverted = self.test.is_inverted();
        let compares_values =
            self.test.is_of_single_values() || matches!(self.test, Test::Contains(_));
        if holds != negated
            || negated != is_inverted
            || !compares_values
            || !self.path.is_in_params()
        {
            return Ok(holds);
        }
        let mut matches = |value: Slot<'_>| {
            value.coerced().any(|value| match &self.test {
                Test::Contains(member) => Slot::from(&value).equals(member),
                test => test.passes(Slot::from(&value), negated) != is_inverted,
            })
        };
        let is_matched = slot.reaches(&self.path.keys, &mut |it| it.has_element(&mut matches));
        Ok(is_matched != negated)
    }

    /// Whether it makes its rule fire for what it does not name.
    pub fn is_allow_list(&self, negated: bool) -> bool {
        let is_inverted = match &self.test {
            Test::OtherField(test) => test.operator.is_inverted(),
            test => test.is_inverted() || matches!(test, Test::Exists(false)),
        };
        negated != is_inverted
    }

    /// Whether what it names makes its rule fire. `is_under_not` is for the `some`s around it.
    pub fn fires_if_matched(&self, negated: bool, is_under_not: bool) -> bool {
        self.is_allow_list(negated) == is_under_not
    }

    /// Its own, and that of a `$field` operand.
    pub fn paths(&self) -> impl Iterator<Item = &FieldPath> {
        let other = if let Test::OtherField(test) = &self.test { Some(&test.other) } else { None };
        [&self.path].into_iter().chain(other)
    }

    fn afford(&self, pattern: &Pattern, slot: Slot<'_>) -> Result<(), String> {
        let mut work = 0_u64;
        let mut exhausts = |text: &str| {
            work = work.saturating_add(pattern.work(text.len()));
            work > BUDGET
        };
        if pattern.can_run_out()
            && slot.reaches(&self.path.keys, &mut |value| value.has_text(&mut exhausts))
        {
            return Err(format!(
                "a regex ran out of budget on {}: {}",
                self.path.text,
                pattern.as_str()
            ));
        }
        Ok(())
    }

    /// The most work that one byte of a proposal can cause.
    pub fn weight(&self) -> u64 {
        match &self.test {
            Test::Regex(pattern) => pattern.weight(),
            Test::Glob(globs) => globs.as_slice().iter().map(Glob::weight).sum(),
            // A path with a wildcard is tried against each one.
            Test::In(set) | Test::NotIn(set) if self.named_paths.is_some() => {
                set.members.len() as u64
            }
            Test::In(set) | Test::NotIn(set) => {
                1 + set.members.len().saturating_sub(set.texts.len()) as u64
            }
            Test::OtherField(test) => test.weight(),
            _ => 1,
        }
    }
}

impl Test {
    /// The text that a `contains` looks for.
    pub fn contained(&self) -> Option<&str> {
        if let Self::Contains(value) = self { value.as_str() } else { None }
    }

    /// The texts and globs that it compares a whole value with.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Equals(value) | Self::NotEquals(value) => value.as_str().into_iter().collect(),
            Self::In(set) | Self::NotIn(set) => {
                set.members.iter().filter_map(Value::as_str).collect()
            }
            Self::Glob(globs) => globs.as_slice().iter().map(Glob::as_str).collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_inverted(&self) -> bool {
        matches!(self, Self::NotEquals(_) | Self::NotIn(_))
    }

    /// Such a test reads a list's elements, so that `[x]` can't slip past a rule about `x`.
    fn is_of_single_values(&self) -> bool {
        match self {
            Self::Equals(operand) | Self::NotEquals(operand) => !operand.is_array(),
            Self::In(set) | Self::NotIn(set) => !set.has_lists,
            Self::Compare(_) => true,
            Self::Glob(_)
            | Self::Regex(_)
            | Self::Exists(_)
            | Self::Contains(_)
            | Self::OtherField(_) => false,
        }
    }

    pub fn passes(&self, value: Slot<'_>, negated: bool) -> bool {
        let present = !matches!(value, Slot::Absent);
        match self {
            Self::Exists(wanted) => present == *wanted,
            _ if !present => false,
            Self::Equals(operand) => value.equals(operand),
            Self::NotEquals(operand) => !value.equals(operand),
            Self::In(set) => set.holds(value),
            Self::NotIn(set) => !set.holds(value),
            Self::Contains(operand) => value.contains(operand),
            Self::Compare(comparison) => {
                value.number().is_some_and(|number| comparison.holds(number))
            }
            Self::Glob(globs) => matches(value, negated, |text| {
                globs.as_slice().iter().any(|glob| glob.matches(text))
            }),
            Self::Regex(pattern) => matches(value, negated, |text| pattern.matches(text)),
            // It needs both values, and so goes through `FieldTest::holds`.
            Self::OtherField(_) => false,
        }
    }
}

fn matches(value: Slot<'_>, negated: bool, test: impl Fn(&str) -> bool) -> bool {
    if negated {
        value.has_text(&mut |_| true) && !value.has_text(&mut |text| !test(text))
    } else {
        value.has_text(&mut |text| test(text))
    }
}

impl NumberTest {
    fn holds(self, number: f64) -> bool {
        match self {
            Self::Gt(limit) => number > limit,
            Self::Gte(limit) => number >= limit,
            Self::Lt(limit) => number < limit,
            Self::Lte(limit) => number <= limit,
        }
    }
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[Glob] {
        match self {
            Self::One(glob) => std::slice::from_ref(glob),
            Self::Many(globs) => globs,
        }
    }
}

impl Set {
    pub fn new(members: Vec<Value>) -> Box<Self> {
        let texts = members.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        Box::new(Self { has_lists: members.iter().any(Value::is_array), members, texts })
    }

    pub fn members(&self) -> &[Value] {
        &self.members
    }

    fn holds(&self, value: Slot<'_>) -> bool {
        match value {
            Slot::Text(text) => self.texts.contains(text),
            _ if self.texts.len() == self.members.len() => false,
            other => self.members.iter().any(|member| other.equals(member)),
        }
    }
}

fn pattern_text<S: Serializer>(pattern: &Pattern, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(pattern.as_str())
}
