//! What lint says in the end.

use std::io::{self, Write};

use kuberein_engine::text::{counted, printable};

use crate::files::PolicyFiles;
use crate::terminal::{GREEN, RED, YELLOW, paint};

pub fn summary(out: &mut impl Write, policy_files: &PolicyFiles) -> io::Result<()> {
    let errors =
        policy_files.diagnostics.iter().filter(|diagnostic| diagnostic.finding.is_error()).count();
    let warnings = counted(policy_files.diagnostics.len() - errors, "warning");
    if errors > 0 {
        return writeln!(out, "{}: {}, {warnings}", paint(RED, "failed"), counted(errors, "error"));
    }
    for library in policy_files.sources.iter().filter(|compiled| compiled.source.is_library) {
        writeln!(out, "{}  the library {}", library.source.digest, printable(&library.label))?;
    }
    for (scope, linked) in &policy_files.layers {
        let rules = counted(linked.layer.rules().len(), "rule");
        writeln!(out, "{}  {}: {rules}", linked.stack.hash(), printable(&scope.to_string()))?;
    }
    if policy_files.diagnostics.is_empty() {
        writeln!(out, "{}", paint(GREEN, "ok"))
    } else {
        writeln!(out, "{}: {warnings}", paint(YELLOW, "ok"))
    }
}
