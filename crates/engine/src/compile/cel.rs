//! Reading a rule's `match`.

use std::sync::Arc;

use super::reader::{Lint, Object};
use crate::cel::Match;
use crate::finding::{Code, Rejected};

pub fn read(entry: &mut Object, states_on_error: bool, lint: &mut Lint) -> Option<Arc<Match>> {
    let place = entry.place.key("match");
    let text: String = lint.decode(entry.take("match")?, &place, Code::InvalidMatch)?;
    let report = |Rejected { problem, fix }| {
        lint.report(Code::InvalidMatch, &place, format!("this `match` is refused: {problem}"), fix)
    };
    let compiled = Match::new(&text).map_err(report).ok()?;
    if let Some(risk) = compiled.risk.as_ref().filter(|_| !states_on_error) {
        let message = format!("this `match` could fail, which would switch the rule off: {risk}");
        lint.report(
            Code::InvalidMatch,
            &place,
            message,
            "rewrite it, or state `on_error`: block, allow_unjudged or continue_unjudged",
        );
    }
    Some(Arc::new(compiled))
}
