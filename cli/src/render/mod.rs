//! Output for people.

mod annotations;
mod approval;
mod chains;
mod explanation;
mod impact;
mod lint;
mod overview;
mod suites;
mod verdict;

use kuberein_engine::Decision;

use crate::terminal::{GREEN, RED, YELLOW, paint};
pub use annotations::{github, sarif};
pub use approval::approval;
pub use chains::chains;
pub use explanation::explanation;
pub use impact::{impact, impact_markdown};
pub use lint::summary as lint_summary;
pub use overview::overview;
pub use suites::{Suite, junit, tests};
pub use verdict::verdict;

fn decision(decision: Decision) -> String {
    let style = match decision {
        Decision::Allow => GREEN,
        Decision::Redact | Decision::RequireApproval => YELLOW,
        Decision::Block => RED,
    };
    paint(style, decision)
}
