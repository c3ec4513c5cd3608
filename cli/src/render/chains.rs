//! What `verify` found.

use std::io::{self, Write};

use kuberein_engine::text::{counted, printable};
use kuberein_record::{ChainReport, Fault};

use crate::terminal::{GREEN, RED, paint};

pub fn chains(
    out: &mut impl Write,
    chains: &[ChainReport],
    unreadable: &[String],
) -> io::Result<()> {
    for ChainReport { chain, host, lines, unverified, faults, more_faults } in chains {
        let state = if faults.is_empty() { paint(GREEN, "ok  ") } else { paint(RED, "FAIL") };
        let host = host
            .as_ref()
            .filter(|it| !it.is_empty())
            .map(|it| format!(" of {}", printable(it)))
            .unwrap_or_default();
        let edges = if *unverified > 0 {
            format!(", {unverified} at its edges not verified")
        } else {
            String::new()
        };
        writeln!(out, "{state} chain {chain}{host}: {}{edges}", counted(*lines as usize, "line"))?;
        for Fault { kind, first, last, message, at } in faults {
            let lines = if first == last {
                format!("seq {first}")
            } else {
                format!("seq {first} to {last}")
            };
            let at = at.as_ref().map(|at| format!(" ({})", printable(at))).unwrap_or_default();
            writeln!(out, "  {} {lines}: {message}{at}", paint(RED, kind))?;
        }
        if *more_faults > 0 {
            writeln!(out, "  and {more_faults} more")?;
        }
    }
    for at in unreadable {
        writeln!(
            out,
            "{} {} is part of a record, but is cut short, edited, or not on one line",
            paint(RED, "FAIL"),
            printable(at)
        )?;
    }
    Ok(())
}
