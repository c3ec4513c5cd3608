//! The allowlist: each operator and function, with its types, cost and ways to fail.

use std::sync::Arc;

use cel::common::ast::{CallExpr, IdedExpr, operators as op};

use super::check::{Checker, Type, TypeResult, Typed};
use super::expr::{Expr, NODE_WORK, Operator};
use crate::finding::Rejected;
use crate::pattern::{Dialect, Pattern};
use crate::text::{quoted, suggestion};

const FUNCTIONS: [&str; 10] = [
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "lowerAscii",
    "has",
    "exists",
    "all",
    "exists_one",
];
/// Kubernetes' limit on a label's value.
const LABEL_BYTES: u64 = 63;

impl Checker {
    pub(super) fn call(&mut self, node: &IdedExpr, call: &CallExpr) -> TypeResult {
        let name = call.func_name.as_str();
        let arguments: Vec<&IdedExpr> =
            call.target.as_deref().into_iter().chain(&call.args).collect();
        let mut binary = |operator, left, right| {
            let (left, right) = (self.node(left)?, self.node(right)?);
            self.binary(node, operator, left, right)
        };
        match (name, arguments.as_slice()) {
            (op::EQUALS, [left, right]) => binary(Operator::Equal, left, right),
            (op::NOT_EQUALS, [left, right]) => binary(Operator::Equal, left, right).map(not),
            (op::LESS, [left, right]) | (op::GREATER, [right, left]) => {
                binary(Operator::Less, left, right)
            }
            (op::LESS_EQUALS, [left, right]) | (op::GREATER_EQUALS, [right, left]) => {
                binary(Operator::LessOrEqual, left, right)
            }
            (op::ADD, [left, right]) => binary(Operator::Add, left, right),
            (op::SUBSTRACT, [left, right]) => binary(Operator::Subtract, left, right),
            (op::MULTIPLY, [left, right]) => binary(Operator::Multiply, left, right),
            (op::DIVIDE, [left, right]) => binary(Operator::Divide, left, right),
            (op::MODULO, [left, right]) => binary(Operator::Remainder, left, right),
            (op::IN, [left, right]) => binary(Operator::In, left, right),
            (op::INDEX, [left, right]) => binary(Operator::Index, left, right),
            ("contains", [left, right]) => binary(Operator::Contains, left, right),
            ("startsWith", [left, right]) => binary(Operator::StartsWith, left, right),
            ("endsWith", [left, right]) => binary(Operator::EndsWith, left, right),
            (op::NEGATE, [inner]) => {
                let inner = self.node(inner)?;
                self.binary(
                    node,
                    Operator::Subtract,
                    Typed::new(Expr::Int(0), Type::Int, 0, 0),
                    inner,
                )
            }
            (op::LOGICAL_NOT, [inner]) => {
                self.expect(inner, Type::Bool, "what follows `!`").map(not)
            }
            (op::LOGICAL_AND | op::LOGICAL_OR, [left, right]) => {
                self.logic(name == op::LOGICAL_OR, left, right)
            }
            (op::CONDITIONAL, [test, then, otherwise]) => self.choice(test, then, otherwise),
            ("size", [inner]) => size(self.node(inner)?),
            ("lowerAscii", [inner]) => {
                let Typed { expr, size, work, .. } =
                    self.expect(inner, Type::Text, "what `lowerAscii` is called on")?;
                Ok(Typed::new(
                    Expr::LowerAscii(Box::new(expr)),
                    Type::Text,
                    size,
                    work.saturating_add(size),
                ))
            }
            ("matches", [text, pattern]) => {
                let (text, pattern) = (
                    self.expect(text, Type::Text, "what `matches` is called on")?,
                    self.node(pattern)?,
                );
                matches(text, pattern, &mut self.patterns)
            }
            _ if FUNCTIONS.contains(&name) => Err(Rejected::new(
                format!("`{name}` has the wrong arguments"),
                "see the manual's list of functions",
            )),
            _ => Err(Rejected::new(
                format!("the function {} is not allowed", quoted(name)),
                suggestion(name, &FUNCTIONS),
            )),
        }
    }

    /// In CEL either side of `&&` or `||` can decide the result even if the other fails, so each
    /// guards the other.
    fn logic(&mut self, decisive: bool, left: &IdedExpr, right: &IdedExpr) -> TypeResult {
        let mut side = |own, other| {
            self.guarded(other, !decisive, |checker| {
                checker.expect(own, Type::Bool, "each side of `&&` and `||`")
            })
        };
        let (left, right) = (side(left, right)?, side(right, left)?);
        let work = left.work.saturating_add(right.work);
        Ok(Typed::new(
            Expr::Logic { decisive, parts: Box::new([left.expr, right.expr]) },
            Type::Bool,
            0,
            work,
        ))
    }

    fn choice(&mut self, guard: &IdedExpr, then: &IdedExpr, otherwise: &IdedExpr) -> TypeResult {
        let test = self.expect(guard, Type::Bool, "what comes before `?`")?;
        let then = self.guarded(guard, true, |checker| checker.node(then))?;
        let otherwise = self.guarded(guard, false, |checker| {
            checker.expect(otherwise, then.kind, "what follows `:`")
        })?;
        let (size, items) = (then.size.max(otherwise.size), then.items.max(otherwise.items));
        let work = test.work.saturating_add(then.work.max(otherwise.work));
        Ok(Typed {
            items,
            ..Typed::new(
                Expr::Conditional(Box::new([test.expr, then.expr, otherwise.expr])),
                then.kind,
                size,
                work,
            )
        })
    }

    pub(super) fn binary(
        &mut self,
        node: &IdedExpr,
        operator: Operator,
        left: Typed,
        right: Typed,
    ) -> TypeResult {
        use Operator::*;
        let (shorter, both) = (left.size.min(right.size), left.size.saturating_add(right.size));
        let (kind, size, work) = match (operator, left.kind, right.kind) {
            (Equal | Less | LessOrEqual | StartsWith | EndsWith, Type::Text, Type::Text) => {
                (Type::Bool, 0, shorter)
            }
            (Equal | Less | LessOrEqual, Type::Int, Type::Int)
            | (Equal, Type::Bool, Type::Bool) => (Type::Bool, 0, 0),
            (Equal, Type::Texts, Type::Texts) => (
                Type::Bool,
                0,
                left.items.min(right.items).saturating_mul(both.saturating_add(NODE_WORK)),
            ),
            (Contains, Type::Text, Type::Text) => (Type::Bool, 0, both),
            (Add, Type::Text, Type::Text) => (Type::Text, both, both),
            (Add | Subtract, Type::Int, Type::Int) => (Type::Int, both, 0),
            (Multiply, Type::Int, Type::Int) => {
                (Type::Int, left.size.saturating_mul(right.size), 0)
            }
            (Divide | Remainder, Type::Int, Type::Int) => (Type::Int, left.size, 0),
            (In, Type::Text, Type::Labels) => (Type::Bool, 0, LABEL_BYTES),
            (In, Type::Text, Type::Texts) => {
                (Type::Bool, 0, right.items.saturating_mul(shorter.saturating_add(1)))
            }
            (In, Type::Int, Type::Ints) => (Type::Bool, 0, right.items),
            (Index, Type::Labels, Type::Text) => (Type::Text, LABEL_BYTES, LABEL_BYTES),
            (Index, Type::Texts, Type::Int) => {
                (Type::Text, left.size.saturating_mul(left.items), 0)
            }
            (Contains, Type::Texts, _) => {
                return Err(Rejected::new("`contains` is for strings", "write `'x' in list`"));
            }
            (_, left, right) => {
                let problem =
                    format!("{} and {} can't be combined in that way", left.name(), right.name());
                return Err(Rejected::new(
                    problem,
                    "give both sides one type; a number has no quotes, and a string has",
                ));
            }
        };
        match operator {
            Equal | In => check_words(&left, &right).and_then(|()| check_words(&right, &left))?,
            Index => self.require_present(node),
            Divide | Remainder if !matches!(right.expr, Expr::Int(1..)) => {
                self.may_fail("a divisor may be 0")
            }
            _ if kind == Type::Int && size > i64::MAX.unsigned_abs() => {
                self.may_fail("its arithmetic may overflow")
            }
            _ => {}
        }
        let work = [left.work, right.work].into_iter().fold(work, u64::saturating_add);
        Ok(Typed::new(Expr::Binary(operator, Box::new([left.expr, right.expr])), kind, size, work))
    }
}

fn not(Typed { expr, work, .. }: Typed) -> Typed {
    Typed::new(Expr::Not(Box::new(expr)), Type::Bool, 0, work)
}

fn size(Typed { expr, kind, size, items, work, .. }: Typed) -> TypeResult {
    let (most, counting) = match kind {
        Type::Text => (size, size),
        Type::Texts | Type::Ints | Type::Labels => (items, 0),
        Type::Bool | Type::Int => {
            return Err(Rejected::new(format!("{} has no `size`", kind.name()), "remove `size`"));
        }
    };
    Ok(Typed::new(Expr::Size(Box::new(expr)), Type::Int, most, work.saturating_add(counting)))
}

fn matches(text: Typed, pattern: Typed, all: &mut Vec<Arc<Pattern>>) -> TypeResult {
    let Expr::Text(pattern) = pattern.expr else {
        return Err(Rejected::new(
            "the pattern of `matches` must be a string literal",
            "write the pattern out",
        ));
    };
    let pattern = Pattern::new(&pattern, Dialect::Cel).map_err(|Rejected { problem, fix }| {
        Rejected::new(format!("the regex {} is refused: {problem}", quoted(&pattern)), fix)
    })?;
    let work = text.work.saturating_add(pattern.work(text.size.try_into().unwrap_or(usize::MAX)));
    let pattern = Arc::new(pattern);
    all.push(Arc::clone(&pattern));
    Ok(Typed::new(Expr::Matches(Box::new(text.expr), pattern), Type::Bool, 0, work))
}

/// Refuses a literal that the field can never equal, as in `context.environment == 'production'`.
fn check_words(field: &Typed, other: &Typed) -> Result<(), Rejected> {
    let Some(words) = field.words else { return Ok(()) };
    let literals = if let Expr::List(items) = &other.expr {
        items.as_slice()
    } else {
        std::slice::from_ref(&other.expr)
    };
    literals.iter().try_for_each(|literal| match literal {
        Expr::Text(text) if !words.contains(&text.as_str()) => Err(Rejected::new(
            format!("that field can never be {}", quoted(text)),
            suggestion(text, words),
        )),
        _ => Ok(()),
    })
}
