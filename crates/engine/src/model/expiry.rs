//! The rules and exceptions of a policy that end by themselves.

use jiff::Timestamp;

use crate::finding::{Code, Finding};
use crate::model::source::{Entry, Source};
use crate::time::Time;

impl Source {
    /// A warning for each that has ended.
    pub fn expired(&self, now: Timestamp) -> impl Iterator<Item = Finding> {
        self.endings().filter(move |(.., until)| now > until.0).map(|(entry, id, what, until)| {
            let message = format!("{what} {id} ended at {until}, and has no effect");
            let finding = Finding::new(
                Code::Expired,
                entry.place(),
                message,
                "remove it, or give it a later `until`",
            );
            Finding { rule_id: Some(id.to_owned()), ..finding }
        })
    }

    /// When the next one ends.
    pub fn next_expiry(&self, now: Timestamp) -> Option<Time> {
        self.endings().map(|(.., until)| until).filter(|until| now <= until.0).min()
    }

    fn endings(&self) -> impl Iterator<Item = (Entry, &str, &'static str, Time)> {
        const CHANGE: &str = "the change to";
        let of_rules = self.rules.iter().flat_map(|(entry, rule)| {
            let ends =
                [("the rule", rule.until), (CHANGE, rule.reverts.as_ref().map(|it| it.after))];
            ends.into_iter()
                .filter_map(|(what, until)| Some((*entry, rule.rule_id.as_str(), what, until?)))
        });
        let amendments = self.amendments.iter();
        of_rules.chain(
            amendments
                .filter_map(|(entry, it)| Some((*entry, it.rule_id.as_str(), CHANGE, it.until?))),
        )
    }
}
