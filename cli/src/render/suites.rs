//! The results of tests.

use std::collections::BTreeSet;
use std::io::{self, Write};

use kuberein_engine::CaseResult;
use kuberein_engine::text::{listed, printable};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::terminal::{BOLD, GREEN, RED, YELLOW, paint};

pub struct Suite {
    pub name: String,
    pub results: Vec<CaseResult>,
}

pub fn tests(
    out: &mut impl Write,
    suites: &[Suite],
    uncovered: &BTreeSet<&String>,
) -> io::Result<()> {
    let (mut passed, mut failed) = (0, 0);
    for Suite { name, results } in suites {
        writeln!(out, "{}", paint(BOLD, printable(name)))?;
        for CaseResult { id, failure, .. } in results {
            match failure {
                None => writeln!(out, "  {}   {}", paint(GREEN, "ok"), printable(id))?,
                Some(failure) => writeln!(
                    out,
                    "  {} {}: {}",
                    paint(RED, "FAIL"),
                    printable(id),
                    printable(failure)
                )?,
            }
            if failure.is_none() {
                passed += 1;
            } else {
                failed += 1;
            }
        }
    }
    if !uncovered.is_empty() {
        writeln!(out, "{}: {}", paint(YELLOW, "no case fires"), listed(uncovered))?;
    }
    writeln!(out, "{passed} passed, {failed} failed")
}

pub fn junit(suites: &[Suite]) -> anyhow::Result<String> {
    let mut report = Report::new("kuberein");
    for Suite { name, results } in suites {
        let mut suite = TestSuite::new(printable(name).as_ref());
        for CaseResult { id, failure, .. } in results {
            let mut status = failure.as_ref().map_or_else(TestCaseStatus::success, |_| {
                TestCaseStatus::non_success(NonSuccessKind::Failure)
            });
            if let Some(failure) = failure {
                status.set_message(printable(failure).as_ref());
            }
            suite.add_test_case(TestCase::new(printable(id).as_ref(), status));
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
