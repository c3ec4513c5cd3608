//! A report as one HTML page, with no script and nothing to fetch.

use std::io::{self, Write};

use askama::Template;
use jiff::Timestamp;
use kuberein_engine::text::{counted, printable};

use super::report::{COLUMNS, figures, findings, heading, key_column, percent, unused_heading};
use crate::report::{Period, Report};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    charts: Vec<Chart>,
}

struct Chart {
    title: String,
    /// What a bar of full height stands for.
    top: String,
    first: String,
    last: String,
    /// The style and the meaning of each part of a bar, from the bottom up.
    legend: &'static [(&'static str, &'static str)],
    bars: Vec<Bar>,
}

struct Bar {
    label: String,
    /// Each part's style, and its height in percent.
    parts: Vec<(&'static str, f64)>,
}

pub fn report_page(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let periods = report.periods.all();
    let busiest = periods.iter().map(|(_, it)| it.total).max().unwrap_or_default();
    let verdicts = chart(
        format!("Verdicts, in periods of {}", length(report.periods.seconds)),
        busiest.to_string(),
        &[("stopped", "stopped"), ("would", "would have been stopped"), ("rest", "went ahead")],
        &periods,
        |it| (vec![it.stopped, it.would_stop, it.total - it.stopped - it.would_stop], busiest),
    );
    let unmatched = chart(
        "Share that no rule matched".to_owned(),
        "100%".to_owned(),
        &[("unmatched", "matched by no rule"), ("rest", "matched")],
        &periods,
        |it| (vec![it.no_rule_matched, it.judged - it.no_rule_matched], it.judged),
    );
    Page { report, charts: verdicts.into_iter().chain(unmatched).collect() }.write_into(out)
}

/// `counts` gives a period's count for each entry of the legend, and what fills the height.
fn chart(
    title: String,
    top: String,
    legend: &'static [(&'static str, &'static str)],
    periods: &[(Timestamp, Period)],
    counts: impl Fn(&Period) -> (Vec<u64>, u64),
) -> Option<Chart> {
    let time = |it: &Timestamp| it.strftime("%F %R UTC").to_string();
    let bar = |(start, period): &(Timestamp, Period)| {
        let (counts, whole) = counts(period);
        let parts = || legend.iter().zip(&counts).filter(|(_, count)| **count > 0);
        let words: Vec<_> =
            parts().map(|((_, meaning), count)| format!("{count} {meaning}")).collect();
        Bar {
            label: format!(
                "{}: {}",
                time(start),
                if words.is_empty() { "none".to_owned() } else { words.join(", ") }
            ),
            parts: parts().map(|((style, _), count)| (*style, percent(*count, whole))).collect(),
        }
    };
    let (first, last) = (time(&periods.first()?.0), time(&periods.last()?.0));
    Some(Chart { title, top, first, last, legend, bars: periods.iter().map(bar).collect() })
}

fn length(seconds: i64) -> String {
    let units = [(86_400, "day"), (3_600, "hour")];
    let (unit, name) = units.into_iter().find(|(it, _)| *it <= seconds).unwrap_or((60, "minute"));
    counted((seconds / unit) as usize, name)
}
