//! Output for people.

mod annotations;
mod approval;
mod chains;
mod explanation;
mod impact;
mod lint;
mod overview;
mod report;
mod report_page;
mod rules;
mod suites;
mod timeline;
mod verdict;

use kuberein_engine::Decision;
use kuberein_engine::text::printable;

use crate::terminal::{GREEN, RED, YELLOW, paint};
pub use annotations::{github, sarif};
pub use approval::approval;
pub use chains::chains;
pub use explanation::explanation;
pub use impact::{impact, impact_markdown};
pub use lint::summary as lint_summary;
pub use overview::overview;
pub use report::{report, report_markdown};
pub use report_page::report_page;
pub use rules::rules;
pub use suites::{Suite, junit, tests};
pub use timeline::{step_line, timeline_line};
pub use verdict::verdict;

fn decision(decision: Decision) -> String {
    let style = match decision {
        Decision::Allow => GREEN,
        Decision::Redact | Decision::RequireApproval => YELLOW,
        Decision::Block => RED,
    };
    paint(style, decision)
}

/// A code span that an agent's text can't leave, so that it makes no link, mention or column.
fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "\\u{60}").replace('|', "\\u{7c}"))
}
