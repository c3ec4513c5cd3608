//! Counts over sliding windows, in a size that does not grow with the number of actions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amount::Amount;
use super::count_use::{By, CountKey, CountUse, Role};
use crate::time::{Duration, later};

/// A period ends with its last action, so an earlier one counts for up to a fiftieth longer.
const PERIODS_PER_WINDOW: u128 = 50;
const REPEATS_LAST: std::time::Duration = std::time::Duration::from_secs(30);
const REPEATS_REMEMBERED: usize = 64;

/// Those of one ServiceAccount, or of one namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// One for each limit and each after that has matched an action.
    #[serde(default)]
    counts: Vec<Count>,
    /// Calls of the last 30 s that may be asked about again, and must then not count twice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    repeats: Vec<Repeat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Count {
    #[serde(flatten)]
    key: CountKey,
    /// The rule's per or within, as it last was.
    window: Duration,
    /// The rule's max, as it last was.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    max: Option<Amount>,
    /// Oldest first.
    periods: Vec<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Period {
    /// When its last action was.
    #[schemars(with = "String")]
    last: Timestamp,
    /// The number of its actions, or their sum.
    #[schemars(with = "String")]
    amount: Amount,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Repeat {
    /// A hash of the call.
    key: String,
    /// When it is forgotten.
    #[schemars(with = "String")]
    until: Timestamp,
}

/// A caller's counts, as they are just before an action.
#[derive(Clone, Debug, Default)]
pub struct Earlier {
    pub of_account: Counts,
    pub of_namespace: Counts,
    /// Identifies the action, if it may be one that has been counted already.
    pub repeat_key: Option<String>,
    /// The counts include earlier actions of the same batch, which waiting will not take away.
    pub includes_batch: bool,
}

/// How a test stands.
#[derive(Clone, Copy, Debug)]
pub struct CountStatus {
    pub holds: bool,
    /// In the window, without this action.
    pub total: Amount,
    /// If it holds, the last instant at which it will. `None` if waiting does not help.
    pub until: Option<Timestamp>,
}

impl Earlier {
    pub fn of(&self, by: By) -> &Counts {
        if by == By::Namespace { &self.of_namespace } else { &self.of_account }
    }

    pub fn of_mut(&mut self, by: By) -> &mut Counts {
        if by == By::Namespace { &mut self.of_namespace } else { &mut self.of_account }
    }
}

impl Counts {
    pub fn status(&self, used: &CountUse, repeat_key: Option<&str>, now: Timestamp) -> CountStatus {
        let periods = self.get(&used.key).map_or(&[][..], |it| it.in_window(&used.window, now));
        let (total, end) = (total(periods), |it: &Period| later(it.last, used.window.length));
        let (holds, until) = match used.role {
            Role::Trigger => (false, None),
            Role::After => (!periods.is_empty(), periods.last().map(end)),
            Role::Limit { amount: None, .. } => (true, None),
            Role::Limit { max, amount: Some(amount) } => {
                let amount = if self.has_counted(repeat_key, now) { Amount::ZERO } else { amount };
                // There is room once the newest period that does not fit has left the window.
                let mut needed = amount;
                let in_the_way = periods.iter().rfind(|it| {
                    needed = needed.plus(it.amount);
                    needed > max
                });
                (total.plus(amount) > max, in_the_way.filter(|_| amount <= max).map(end))
            }
        };
        CountStatus { holds, total, until }
    }

    /// Adds one action. Several rules, or readings, can use one count, and it gains only the most that any adds.
    pub fn add<'a>(
        &mut self,
        uses: impl Iterator<Item = &'a CountUse>,
        times: u64,
        now: Timestamp,
    ) {
        for (used, window, amount) in additions(uses) {
            if self.get(&used.key).is_none() {
                let (key, window) = (used.key.clone(), window.clone());
                self.counts.push(Count { key, window, max: None, periods: Vec::new() });
            }
            if let Some(count) = self.counts.iter_mut().find(|it| it.key == used.key) {
                count.window.clone_from(window);
                count.max = if let Role::Limit { max, .. } = used.role { Some(max) } else { None };
                count.add(amount.times(times), now);
            }
        }
    }

    /// Takes back an action that did not go ahead after all.
    pub fn take_back<'a>(&mut self, uses: impl Iterator<Item = &'a CountUse>, now: Timestamp) {
        for (used, _, amount) in additions(uses) {
            let Some(count) = self.counts.iter_mut().find(|it| it.key == used.key) else {
                continue;
            };
            if let Some(period) = count.periods.iter_mut().find(|it| it.last >= now) {
                period.amount = period.amount.minus(amount);
            }
            count.periods.retain(|it| it.amount > Amount::ZERO);
        }
    }

    pub fn has_counted(&self, repeat_key: Option<&str>, now: Timestamp) -> bool {
        repeat_key.is_some_and(|key| self.repeats.iter().any(|it| it.key == key && now < it.until))
    }

    pub fn remember(&mut self, repeat_key: &str, now: Timestamp) {
        self.repeats.retain(|it| now < it.until);
        self.repeats
            .insert(0, Repeat { key: repeat_key.to_owned(), until: later(now, REPEATS_LAST) });
        self.repeats.truncate(REPEATS_REMEMBERED);
    }

    pub fn forget(&mut self, repeat_key: &str) {
        self.repeats.retain(|it| it.key != repeat_key);
    }

    /// A copy with only the counts that `is_wanted`.
    pub fn only(&self, is_wanted: impl Fn(&CountKey) -> bool) -> Self {
        let counts = self.counts.iter().filter(|it| is_wanted(&it.key)).cloned().collect();
        Self { counts, repeats: self.repeats.clone() }
    }

    /// Each count's key, and the time of its last action.
    pub fn last_actions(&self) -> impl Iterator<Item = (&CountKey, Option<Timestamp>)> {
        self.counts.iter().map(|it| (&it.key, it.periods.last().map(|it| it.last)))
    }

    /// A phrase for each count, such as `PAY-001 12 of 20 in 1h`.
    pub fn describe(&self, now: Timestamp) -> impl Iterator<Item = String> {
        self.counts.iter().filter_map(move |count| {
            let (periods, id) = (count.in_window(&count.window, now), &count.key.rule_id);
            let until = later(periods.last()?.last, count.window.length);
            Some(match count.max {
                Some(max) => format!("{id} {} of {max} in {}", total(periods), count.window),
                None => format!("{id} until {until:.0}"),
            })
        })
    }

    fn get(&self, key: &CountKey) -> Option<&Count> {
        self.counts.iter().find(|it| it.key == *key)
    }
}

impl Count {
    fn in_window(&self, window: &Duration, now: Timestamp) -> &[Period] {
        let first = self.periods.partition_point(|it| later(it.last, window.length) < now);
        self.periods.get(first..).unwrap_or_default()
    }

    fn add(&mut self, amount: Amount, now: Timestamp) {
        let kept = self.in_window(&self.window, now).len();
        self.periods.drain(..self.periods.len() - kept);
        let width = (self.window.length.as_nanos() / PERIODS_PER_WINDOW).max(1).cast_signed();
        let number = |time: Timestamp| time.as_nanosecond().div_euclid(width);
        // Replicas' clocks differ, so this may not be the newest period. Once a window has been
        // lengthened several have one number, and only the last can grow and stay in order.
        let at = self.periods.partition_point(|it| number(it.last) <= number(now));
        let before = at.checked_sub(1).and_then(|at| self.periods.get_mut(at));
        match before.filter(|it| number(it.last) == number(now)) {
            Some(period) => {
                *period = Period { last: period.last.max(now), amount: period.amount.plus(amount) }
            }
            None => self.periods.insert(at, Period { last: now, amount }),
        }
    }
}

fn total(periods: &[Period]) -> Amount {
    periods.iter().fold(Amount::ZERO, |sum, it| sum.plus(it.amount))
}

/// For each count, one of its uses with the longest window and the largest amount among them.
fn additions<'a>(
    uses: impl Iterator<Item = &'a CountUse>,
) -> Vec<(&'a CountUse, &'a Duration, Amount)> {
    let mut all: Vec<(&CountUse, &Duration, Amount)> = Vec::new();
    for (used, amount) in uses.filter_map(|it| Some((it, it.addition()?))) {
        match all.iter_mut().find(|(known, ..)| known.key == used.key) {
            Some((_, window, most)) => {
                *window = std::cmp::max_by_key(*window, &used.kept_for, |it| it.length);
                *most = amount.max(*most);
            }
            None => all.push((used, &used.kept_for, amount)),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::CountKind;
    use crate::vocabulary::LayerKind;

    fn used(role: Role, window: &str, kept_for: &str) -> CountUse {
        let [window, kept_for] = [window, kept_for].map(|it| it.to_owned().try_into().unwrap());
        let (layer, rule_id) = (LayerKind::Platform, "EX-001".to_owned());
        let key = CountKey { layer, rule_id, kind: CountKind::After, sum: None };
        CountUse { key, by: By::Namespace, window, kept_for, role, is_enforced: true, held: false }
    }

    fn status_after(actions: &[(i64, &str, &str)]) -> CountStatus {
        let (mut counts, at) = (Counts::default(), |it| Timestamp::from_second(it).unwrap());
        for (second, window, kept_for) in actions {
            counts.add([used(Role::Trigger, window, kept_for)].iter(), 1, at(*second));
        }
        counts.status(&used(Role::After, "1h", "1h"), None, at(600))
    }

    #[test]
    fn a_lengthened_window_ends_after_the_last_action() {
        let status = status_after(&[(1, "9s", "9s"), (3, "9s", "9s"), (20, "1h", "1h")]);
        assert_eq!(status.until.unwrap().as_second(), 3620);
    }

    #[test]
    fn a_short_window_leaves_what_a_longer_one_needs() {
        let status = status_after(&[(1, "1h", "1h"), (500, "9s", "1h")]);
        assert_eq!(status.total, Amount::ONE.times(2));
    }
}
