//! How a verdict was reached, as a tree of rules and conditions.

use std::io::{self, Write};

use kuberein_engine::text::{clip, listed, printable};
use kuberein_engine::{Explanation, Proposal, RuleOutcome, RuleTrace, Trace};

use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, paint};

const MAX_OUT_OF_SCOPE_NAMED: usize = 12;

pub fn explanation(
    out: &mut dyn Write,
    proposal: &Proposal,
    explanation: &Explanation<'_>,
) -> io::Result<()> {
    let Explanation { verdict, blast_radius_points, rules, rules_skipped, rules_out_of_scope } =
        explanation;
    super::verdict(out, proposal, verdict)?;

    let points: Vec<String> = blast_radius_points
        .iter()
        .map(|factor| format!("{} {}", factor.factor, factor.points))
        .collect();
    writeln!(
        out,
        "\n{} {} = {}",
        paint(BOLD, "Blast radius"),
        verdict.blast_radius,
        points.join(" + ")
    )?;

    let none = if rules.is_empty() && rules_out_of_scope.is_empty() {
        ": no rule ran"
    } else if rules.is_empty() {
        ": none"
    } else {
        ""
    };
    writeln!(out, "\n{}{none}", paint(BOLD, "Rules in scope"))?;
    for (rule, is_last) in with_last(rules) {
        writeln!(out, "{}{}", branch(is_last), heading(rule))?;
        for (part, is_last_part) in with_last(&rule.conditions) {
            condition(out, part, trunk(is_last), is_last_part)?;
        }
    }
    if !rules_skipped.is_empty() {
        writeln!(out, "\n{}", paint(BOLD, "Rules skipped"))?;
    }
    for (skipped, is_last) in with_last(rules_skipped) {
        writeln!(out, "{}{}: {}", branch(is_last), skipped.rule_id, printable(&skipped.reason))?;
    }
    if !rules_out_of_scope.is_empty() {
        let named = rules_out_of_scope
            .iter()
            .take(MAX_OUT_OF_SCOPE_NAMED)
            .map(|rule| format!("{} ({})", rule.rule_id, rule.because));
        let more = rules_out_of_scope
            .len()
            .checked_sub(MAX_OUT_OF_SCOPE_NAMED + 1)
            .map(|more| format!("{} more with -o json", more + 1));
        writeln!(out, "\n{}: {}", paint(BOLD, "Out of scope"), listed(named.chain(more)))?;
    }
    writeln!(out)
}

fn heading(
    RuleTrace { rule_id, name, layer, verdict, mode, outcome, .. }: &RuleTrace<'_>,
) -> String {
    let outcome = match outcome {
        RuleOutcome::Fired => paint(RED, "fired"),
        RuleOutcome::Silent => "silent".to_owned(),
        RuleOutcome::Skipped => paint(YELLOW, "skipped"),
    };
    format!(
        "{} {outcome}: {} {}",
        paint(BOLD, rule_id),
        printable(name),
        paint(DIM, format!("[{verdict}, {mode}, {}]", layer.as_str()))
    )
}

fn condition(out: &mut dyn Write, trace: &Trace, indent: &str, is_last: bool) -> io::Result<()> {
    let mark = match trace.held {
        Some(true) => paint(GREEN, "✓"),
        Some(false) => paint(DIM, "✗"),
        None => paint(YELLOW, "?"),
    };
    let found = trace
        .found
        .as_ref()
        .map(|found| paint(DIM, format!("  (found: {})", printable(found))))
        .unwrap_or_default();
    writeln!(
        out,
        "{indent}{}{mark} {}{found}",
        branch(is_last),
        printable(&clip(&trace.condition, 200))
    )?;
    let indent = format!("{indent}{}", trunk(is_last));
    with_last(&trace.parts).try_for_each(|(part, is_last)| condition(out, part, &indent, is_last))
}

fn with_last<T>(items: &[T]) -> impl Iterator<Item = (&T, bool)> {
    items.iter().zip(1..).map(|(item, number)| (item, number == items.len()))
}

fn branch(is_last: bool) -> &'static str {
    if is_last { "└─ " } else { "├─ " }
}

fn trunk(is_last: bool) -> &'static str {
    if is_last { "   " } else { "│  " }
}
