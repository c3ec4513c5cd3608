//! Whether a tool is blocked whatever its arguments.

use super::evaluator::RuleEvaluator;
use super::firing::Part;
use crate::detect::Masks;
use crate::facts::Facts;
use crate::link::Stack;
use crate::model::rule::Rule;
use crate::predicate::{Condition, Truth};
use crate::vocabulary::{Decision, Mode, Subject};

/// These are the same for each call of one tool by one caller.
const FIXED: [&str; 9] = [
    "action.kind",
    "action.name",
    "action.target",
    "action.method",
    "context.adapter",
    "context.adapter_id",
    "context.environment",
    "context.enforcement",
    "principal.human_hash",
];

/// `facts` are those of a call with no arguments. What passes by itself, such as a limit, office
/// hours or a Stop, does not count, since clients keep a list of tools for long.
pub fn is_always_blocked(stack: &Stack, facts: &Facts<'_>) -> bool {
    let nothing = Masks::default();
    let evaluator = RuleEvaluator::new(facts, facts, &nothing);
    !facts.derived.mandate.within
        || stack.layers().iter().any(|layer| {
            let default = layer.default_verdict();
            let enforced = layer.in_scope(facts.proposal(), Subject::Action, facts.now());
            let mut may_be_asked = false;
            for rule in enforced.map(|it| it.rule).filter(|it| it.mode == Mode::Enforce) {
                match (rule.verdict, fires(&evaluator, rule, default)) {
                    (Decision::Block, Some(true)) => return true,
                    (Decision::RequireApproval, Some(true) | None) => may_be_asked = true,
                    _ => {}
                }
            }
            default == Decision::Block && !may_be_asked
        })
}

/// `None` if it depends on the call.
fn fires(evaluator: &RuleEvaluator<'_>, rule: &Rule, default: Decision) -> Option<bool> {
    let is_fixed = |path: &str| FIXED.contains(&path) || path.starts_with("caller.");
    let if_fixed = |part: Part<'_>, run: &dyn Fn() -> Truth| match part {
        Part::Match(cel) if cel.variables.iter().all(|it| is_fixed(it)) => run(),
        Part::When(Condition::Leaf(leaf)) if leaf.paths().all(|it| is_fixed(&it.field.path)) => {
            run()
        }
        _ => Err(String::new()),
    };
    let holds = evaluator.fires_with(rule, default, None, if_fixed).ok()?;
    let needs_more = rule.check.is_some() || rule.depends_on_earlier_actions();
    Some(holds).filter(|holds| !(*holds && needs_more))
}
