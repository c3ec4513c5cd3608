//! What `diff` found, for a terminal and for a pull request.

use std::io::{self, Write};

use kuberein_engine::Direction;
use kuberein_engine::text::{counted, printable};

use super::code;
use crate::impact::{DecisionChange, DecisionGroup, Impact, RuleChange};
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, paint};

pub fn impact(out: &mut impl Write, impact: &Impact) -> io::Result<()> {
    writeln!(out, "{}", paint(BOLD, rules_heading(impact)))?;
    for RuleChange { scope, difference, .. } in &impact.rules {
        let (word, style) = word(difference.direction);
        writeln!(
            out,
            "  {} {} in {}: {}",
            paint(style, format!("{word:<9}")),
            difference.rule_id,
            printable(scope),
            difference.what
        )?;
    }
    if let Some(heading) = decisions_heading(impact) {
        writeln!(out, "{}", paint(BOLD, heading))?;
    }
    for DecisionGroup { rule_id, change, count, examples } in &impact.decisions {
        writeln!(out, "  {}: {count} {}", paint(BOLD, rule_id), described(change))?;
        for example in examples {
            writeln!(out, "    {}", paint(DIM, example))?;
        }
    }
    Ok(())
}

pub fn impact_markdown(out: &mut impl Write, impact: &Impact) -> io::Result<()> {
    writeln!(out, "### {}", rules_heading(impact))?;
    if !impact.rules.is_empty() {
        writeln!(out, "\n| Rule | Layer | Change | Effect |\n|---|---|---|---|")?;
    }
    for RuleChange { scope, difference, .. } in &impact.rules {
        writeln!(
            out,
            "| {} | {} | {} | {} |",
            code(&difference.rule_id),
            code(scope),
            difference.what,
            word(difference.direction).0
        )?;
    }
    if let Some(heading) = decisions_heading(impact) {
        writeln!(out, "\n### {heading}")?;
    }
    if !impact.decisions.is_empty() {
        writeln!(out, "\n| Rule | Decisions | Change | Examples |\n|---|--:|---|---|")?;
    }
    for DecisionGroup { rule_id, change, count, examples } in &impact.decisions {
        let examples: Vec<_> = examples.iter().map(|example| code(example)).collect();
        writeln!(
            out,
            "| {} | {count} | {} | {} |",
            code(rule_id),
            code(&described(change)),
            examples.join("<br>")
        )?;
    }
    Ok(())
}

fn rules_heading(impact: &Impact) -> String {
    format!("{} changed", counted(impact.rules.len(), "rule"))
}

fn decisions_heading(Impact { replayed, decisions, .. }: &Impact) -> Option<String> {
    let count = |is_known| -> u64 {
        decisions
            .iter()
            .filter(|it| matches!(it.change, DecisionChange::Known { .. }) == is_known)
            .map(|it| it.count)
            .sum()
    };
    let unknown =
        if count(false) > 0 { format!(", and {} unknown", count(false)) } else { String::new() };
    (*replayed > 0).then(|| {
        format!(
            "{} of {} would change{unknown}",
            count(true),
            counted(*replayed as usize, "decision")
        )
    })
}

fn described(change: &DecisionChange) -> String {
    match change {
        DecisionChange::Known { from, to } => format!("from {from} to {to}"),
        DecisionChange::Unknown { unknown } => {
            format!("unknown: the record lacks {}", printable(unknown))
        }
    }
}

fn word(direction: Direction) -> (&'static str, anstyle::Style) {
    match direction {
        Direction::Neutral => ("neutral", DIM),
        Direction::Tightened => ("tightened", GREEN),
        Direction::Unclear => ("unclear", YELLOW),
        Direction::Doubtful => ("doubtful", YELLOW),
        Direction::Loosened => ("loosened", RED),
    }
}
