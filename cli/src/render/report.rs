//! A report, for a terminal and in Markdown.

use std::io::{self, Write};

use kuberein_engine::Decision;
use kuberein_engine::text::{clip, counted, printable};

use super::code;
use crate::report::{Group, GroupBy, Report};
use crate::terminal::{BOLD, DIM, paint};

pub const COLUMNS: [&str; 5] = ["Verdicts", "Stopped", "Would block", "Would ask", "Would mask"];

pub fn report(out: &mut impl Write, report: &Report) -> io::Result<()> {
    writeln!(out, "{}", paint(BOLD, heading(report)))?;
    for sentence in findings(report) {
        writeln!(out, "  {sentence}")?;
    }
    let key = |group: &Group| printable(&clip(&group.key, 100)).into_owned();
    let keys = report.groups.iter().map(|it| key(it).chars().count());
    if let Some(width) = keys.max().map(|it| it.max(key_column(report).len())) {
        let columns = format!("{:width$}  {}", key_column(report), COLUMNS.join("  "));
        writeln!(out, "\n{}", paint(BOLD, columns))?;
        for group in &report.groups {
            write!(out, "{:width$}", key(group))?;
            for (figure, column) in figures(group).iter().zip(COLUMNS) {
                write!(out, "  {figure:>0$}", column.len())?;
            }
            let name = group.name.as_ref().map(|it| format!("  {}", paint(DIM, printable(it))));
            writeln!(out, "{}", name.unwrap_or_default())?;
        }
    }
    if let Some(heading) = unused_heading(report) {
        writeln!(out, "\n{}", paint(BOLD, heading))?;
    }
    for rule in report.unused_rules.iter().flatten() {
        writeln!(
            out,
            "  {} in {}: {}",
            rule.rule_id,
            printable(&rule.scope),
            printable(&rule.name)
        )?;
    }
    Ok(())
}

pub fn report_markdown(out: &mut impl Write, report: &Report) -> io::Result<()> {
    writeln!(out, "### {}\n", heading(report))?;
    for sentence in findings(report) {
        writeln!(out, "- {sentence}")?;
    }
    if !report.groups.is_empty() {
        writeln!(out, "\n| {} | {} |", key_column(report), COLUMNS.join(" | "))?;
        writeln!(out, "|---|{}", "--:|".repeat(COLUMNS.len()))?;
    }
    for group in &report.groups {
        let name = group.name.as_ref().map(|it| format!(" {}", code(it))).unwrap_or_default();
        let figures = figures(group).map(|it| it.to_string()).join(" | ");
        writeln!(out, "| {}{name} | {figures} |", code(&group.key))?;
    }
    if let Some(heading) = unused_heading(report) {
        writeln!(out, "\n### {heading}\n")?;
    }
    for rule in report.unused_rules.iter().flatten() {
        writeln!(out, "- {} in {}: {}", code(&rule.rule_id), code(&rule.scope), code(&rule.name))?;
    }
    Ok(())
}

pub fn heading(Report { total, first, last, .. }: &Report) -> String {
    let span = first.zip(*last).map(|(first, last)| format!(", from {first:.0} to {last:.0}"));
    format!("{}{}", counted(*total as usize, "verdict"), span.unwrap_or_default())
}

/// These sentences hold no text of a caller's or a policy's.
pub fn findings(report: &Report) -> Vec<String> {
    let Report { total, outcomes, judged, no_rule_matched, lacked_mandate, .. } = report;
    let mut sentences = Vec::new();
    if *total > 0 {
        sentences.push(format!(
            "{} stopped. With everything enforced, {} would be blocked, {} would need approval and {} would be masked.",
            outcomes.stopped,
            outcomes.would(Decision::Block),
            outcomes.would(Decision::RequireApproval),
            outcomes.would(Decision::Redact)
        ));
    }
    if *judged > 0 {
        sentences.push(format!(
            "No rule matched {no_rule_matched} of the {judged} that the rules ran on ({:.1}%). If that share rises, the policy has gaps.",
            percent(*no_rule_matched, *judged)
        ));
    }
    if *lacked_mandate > 0 {
        sentences.push(format!(
            "{lacked_mandate} lacked a Mandate, which enforcing blocks. Where the record says what the rules would have done, that is counted. `kuberein suggest` writes a Mandate."
        ));
    }
    if report.by == GroupBy::Control && report.groups.is_empty() {
        sentences.push("No rule that fired names a control under `compliance`.".to_owned());
    }
    sentences
}

pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

pub fn key_column(report: &Report) -> &'static str {
    match report.by {
        GroupBy::Rule => "Rule",
        GroupBy::Caller => "Caller",
        GroupBy::Control => "Control",
    }
}

/// One for each of `COLUMNS`.
pub fn figures(Group { count, outcomes, .. }: &Group) -> [u64; 5] {
    let [block, ask, mask] =
        [Decision::Block, Decision::RequireApproval, Decision::Redact].map(|it| outcomes.would(it));
    [*count, outcomes.stopped, block, ask, mask]
}

pub fn unused_heading(report: &Report) -> Option<String> {
    let unused = report.unused_rules.as_ref()?;
    Some(format!("{} never fired", counted(unused.len(), "rule")))
}
