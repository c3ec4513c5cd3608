//! How a verdict was reached, as a tree of rules and conditions.

use std::io::{self, Write};

use kuberein_engine::text::{clip, listed, printable};
use kuberein_engine::{Explanation, Proposal, RuleOutcome, RuleTrace, Trace, field_paths};
use serde_json::Value;

use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, paint};

const MAX_OUT_OF_SCOPE_NAMED: usize = 12;
const MAX_ELEMENTS_SHOWN: usize = 40;
/// They say again what other fields do.
const RESTATED_FIELDS: [&str; 3] = ["args", "line", "bare_line"];

pub fn explanation(
    out: &mut dyn Write,
    proposal: &Proposal,
    explanation: &Explanation<'_>,
    shows_all: bool,
) -> io::Result<()> {
    let Explanation {
        verdict,
        blast_radius_points,
        read,
        rules,
        rules_skipped,
        rules_out_of_scope,
        sets_off,
    } = explanation;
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

    for (list, elements) in read.as_object().into_iter().flatten() {
        lines_of_list(out, list, elements.as_array().map_or(&[], Vec::as_slice), shows_all)?;
    }

    let shown: Vec<_> =
        rules.iter().filter(|it| shows_all || it.outcome != RuleOutcome::Silent).collect();
    let note = match rules.len() - shown.len() {
        0 if rules.is_empty() && rules_out_of_scope.is_empty() => ": no rule ran".to_owned(),
        0 if rules.is_empty() => ": none".to_owned(),
        0 => String::new(),
        silent => {
            format!(": {}, of which {silent} did not fire; --all shows those too", rules.len())
        }
    };
    writeln!(out, "\n{}{note}", paint(BOLD, "Rules in scope"))?;
    for (rule, is_last) in with_last(&shown) {
        writeln!(out, "{}{}", branch(is_last), heading(rule))?;
        for (part, is_last_part) in with_last(&rule.conditions) {
            condition(out, part, trunk(is_last), is_last_part, shows_all)?;
        }
    }
    if !sets_off.is_empty() {
        writeln!(
            out,
            "\n{}: {}",
            paint(BOLD, "If it goes ahead, it sets off the `after` of"),
            listed(sets_off)
        )?;
    }
    if !rules_skipped.is_empty() {
        writeln!(out, "\n{}", paint(BOLD, "Rules skipped"))?;
    }
    for (skipped, is_last) in with_last(rules_skipped) {
        writeln!(out, "{}{}: {}", branch(is_last), skipped.rule_id, printable(&skipped.reason))?;
    }
    if shows_all && !rules_out_of_scope.is_empty() {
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

/// One line for each element, without the fields that are empty or false.
fn lines_of_list(
    out: &mut dyn Write,
    list: &str,
    elements: &[Value],
    shows_all: bool,
) -> io::Result<()> {
    writeln!(out, "\n{}", paint(BOLD, format!("derived.{list}")))?;
    let shown = if shows_all { elements.len() } else { MAX_ELEMENTS_SHOWN };
    for (number, element) in (1..).zip(elements.iter().take(shown)) {
        let fields = fields_in_order(list).filter(|it| shows_all || !RESTATED_FIELDS.contains(it));
        let field = |name: &str| match element.get(name)? {
            Value::Null | Value::Bool(false) => None,
            Value::Array(items) if items.is_empty() => None,
            Value::Bool(true) => Some(name.to_owned()),
            value => Some(format!(
                "{}{}",
                paint(DIM, format!("{name}=")),
                printable(&clip(&value.to_string(), 200))
            )),
        };
        writeln!(out, "{number:>3}. {}", fields.filter_map(field).collect::<Vec<_>>().join("  "))?;
    }
    match elements.len().saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(out, "     and {more} more; --all shows those too"),
    }
}

fn fields_in_order(list: &str) -> impl Iterator<Item = &'static str> {
    field_paths()
        .filter_map(move |it| it.strip_prefix("derived.")?.strip_prefix(list)?.strip_prefix('.'))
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

fn condition(
    out: &mut dyn Write,
    trace: &Trace,
    indent: &str,
    is_last: bool,
    shows_all: bool,
) -> io::Result<()> {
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
    // An `any` that holds is explained by the branches that do.
    let is_beside_the_point = |part: &&Trace| {
        trace.condition == "any" && trace.held == Some(true) && part.held != trace.held
    };
    let parts: Vec<_> =
        trace.parts.iter().filter(|it| shows_all || !is_beside_the_point(it)).collect();
    with_last(&parts)
        .try_for_each(|(part, is_last)| condition(out, part, &indent, is_last, shows_all))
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
