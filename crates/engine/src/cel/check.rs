//! Types, worst-case cost and ways to fail, for names, literals and loops. Calls are in `functions`.

use std::collections::BTreeSet;
use std::sync::Arc;

use cel::common::ast::{self, ComprehensionExpr, IdedExpr, LiteralValue, SelectExpr, operators};

use super::expr::{Expr, NODE_WORK, Operator, Quantifier};
use super::guards;
use super::variables::{Variable, variables};
use crate::action::field::Type as FieldType;
use crate::action::lists::list_at;
use crate::finding::Rejected;
use crate::limits::MAX_BODY_BYTES;
use crate::pattern::Pattern;
use crate::text::{closest, quoted};

const MAX_NODES: usize = 500;
const MAX_NESTING: usize = 64;
const MAX_TEXT_CHARS: usize = 1024;
const MAX_LIST_ITEMS: usize = 200;
const BODY: u64 = MAX_BODY_BYTES as u64;
/// A list is costliest when it has the most items, and each takes this much of the body: `"",`.
const ITEM_BYTES: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Int,
    Text,
    Texts,
    Ints,
    Labels,
}

/// An expression and what is known of it before it runs.
pub struct Typed {
    pub expr: Expr,
    pub kind: Type,
    /// An upper bound on an int's magnitude, or on the bytes of a text or of a list's item.
    pub size: u64,
    /// For a list or a map, the most items.
    pub items: u64,
    pub work: u64,
    /// The only values that a field can have.
    pub words: Option<&'static [&'static str]>,
}

pub struct Checked {
    pub expr: Expr,
    pub estimate: u64,
    pub risk: Option<String>,
    pub variables: BTreeSet<&'static str>,
    pub patterns: Vec<Arc<Pattern>>,
}

#[derive(Default)]
pub struct Checker {
    /// The variables of the loops around this point: name, type and size.
    elements: Vec<(String, Type, u64)>,
    /// Paths that a guard has shown to be present here.
    present: Vec<String>,
    nodes: usize,
    nesting: usize,
    risk: Option<String>,
    variables: BTreeSet<&'static str>,
    pub patterns: Vec<Arc<Pattern>>,
}

pub type TypeResult = Result<Typed, Rejected>;

pub fn check(root: &IdedExpr) -> Result<Checked, Rejected> {
    let mut checker = Checker::default();
    let Typed { expr, work, .. } = checker.expect(root, Type::Bool, "a `match`")?;
    Ok(Checked {
        expr,
        estimate: work,
        risk: checker.risk,
        variables: checker.variables,
        patterns: checker.patterns,
    })
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Text => "string",
            Self::Texts => "list(string)",
            Self::Ints => "list(int)",
            Self::Labels => "map(string, string)",
        }
    }

    /// The type of the items that `in` and loops see.
    pub fn element(self) -> Option<Self> {
        match self {
            Self::Texts | Self::Labels => Some(Self::Text),
            Self::Ints => Some(Self::Int),
            _ => None,
        }
    }
}

impl Typed {
    pub fn new(expr: Expr, kind: Type, size: u64, work: u64) -> Self {
        Self { expr, kind, size, items: 0, work: work.saturating_add(NODE_WORK), words: None }
    }

    fn text(text: &str) -> Self {
        Self::new(Expr::Text(text.to_owned()), Type::Text, text.len() as u64, 0)
    }
}

impl Checker {
    pub fn node(&mut self, node: &IdedExpr) -> TypeResult {
        (self.nodes, self.nesting) = (self.nodes + 1, self.nesting + 1);
        if self.nodes > MAX_NODES || self.nesting > MAX_NESTING {
            let problem = format!(
                "it has more than {MAX_NODES} parts, or they nest more than {MAX_NESTING} deep"
            );
            return Err(Rejected::new(problem, "split the rule, or move conditions to `when`"));
        }
        let typed = match &node.expr {
            ast::Expr::Literal(value) => literal(value),
            ast::Expr::List(list) => self.list(&list.elements),
            ast::Expr::Ident(name) if let Some(element) = self.element(name) => Ok(element),
            ast::Expr::Select(select) if self.is_labels(&select.operand) => {
                self.label(node, select)
            }
            ast::Expr::Ident(_) | ast::Expr::Select(_) => self.variable(node),
            ast::Expr::Call(call) => self.call(node, call),
            ast::Expr::Comprehension(over) => self.quantify(over),
            _ => Err(Rejected::new(
                "maps and messages can't be built here",
                "compare with a list, or with `==`",
            )),
        };
        self.nesting -= 1;
        typed
    }

    pub fn expect(&mut self, node: &IdedExpr, kind: Type, role: &str) -> TypeResult {
        let typed = self.node(node)?;
        if typed.kind != kind {
            return Err(Rejected::new(
                format!("{role} must be {}, not {}", kind.name(), typed.kind.name()),
                "compare it with `==`, or correct its type",
            ));
        }
        Ok(typed)
    }

    /// Checks a part that counts only when `guard` comes out as `outcome`.
    pub fn guarded(
        &mut self,
        guard: &IdedExpr,
        outcome: bool,
        check: impl FnOnce(&mut Self) -> TypeResult,
    ) -> TypeResult {
        let before = self.present.len();
        self.present.extend(guards::proven(guard, outcome));
        let typed = check(self);
        self.present.truncate(before);
        typed
    }

    pub fn may_fail(&mut self, how: impl Into<String>) {
        self.risk.get_or_insert_with(|| how.into());
    }

    pub fn require_present(&mut self, node: &IdedExpr) {
        let path = guards::path(node);
        if !path.as_ref().is_some_and(|path| self.present.contains(path)) {
            self.may_fail(format!(
                "{} may be absent, and no `has()` or `in` guards it",
                path.map_or("an index".to_owned(), |path| quoted(&path))
            ));
        }
    }

    fn element(&self, name: &str) -> Option<Typed> {
        let (depth, (_, kind, size)) =
            self.elements.iter().enumerate().rfind(|(_, (bound, _, _))| bound == name)?;
        Some(Typed::new(Expr::Element(depth), *kind, *size, 0))
    }

    fn lookup(&self, node: &IdedExpr) -> Option<Variable> {
        let path = guards::path(node).filter(|path| {
            path.split('.').next().is_none_or(|root| self.element(root).is_none())
        })?;
        variables().find(|(name, _)| *name == path).map(|(_, variable)| variable)
    }

    fn is_labels(&self, node: &IdedExpr) -> bool {
        matches!(self.lookup(node), Some(Variable::Labels))
    }

    fn label(&mut self, node: &IdedExpr, select: &SelectExpr) -> TypeResult {
        let (labels, key) = (self.node(&select.operand)?, Typed::text(&select.field));
        if select.test {
            return self.binary(node, Operator::In, key, labels);
        }
        self.binary(node, Operator::Index, labels, key)
    }

    fn variable(&mut self, node: &IdedExpr) -> TypeResult {
        let Some(variable) = self.lookup(node) else {
            let path = guards::path(node).unwrap_or_default();
            let is_in_a_list = |path: &str| {
                list_at(&path.split('.').take(2).collect::<Vec<_>>().join(".")).is_some()
            };
            let fix = match closest(&path, variables().map(|(name, _)| name)) {
                _ if path.starts_with("action.params") => "a `match` sees no parameter's value; use `when`, or `content.keys`".to_owned(),
                _ if is_in_a_list(&path) => "a `match` can't read what an action does; use `when`".to_owned(),
                Some(name) => format!("did you mean `{name}`?"),
                None => "name a field of `action`, `context`, `principal`, `derived`, `caller` or `content`".to_owned(),
            };
            return Err(Rejected::new(format!("{} is not a field", quoted(&path)), fix));
        };
        self.variables.insert(variable.name());
        if matches!(&node.expr, ast::Expr::Select(select) if select.test) {
            return Ok(Typed::new(Expr::Has(variable), Type::Bool, 0, 0));
        }
        let (kind, size, words) = match variable {
            Variable::Field(field) => match field.holds {
                FieldType::Bool => (Type::Bool, 0, None),
                FieldType::Count { max } => (Type::Int, max.min(i64::MAX.unsigned_abs()), None),
                FieldType::Enum(words) => (Type::Text, 16, Some(words)),
                FieldType::TextList | FieldType::Texts => (Type::Texts, ITEM_BYTES, None),
                FieldType::Text | FieldType::Params => (Type::Text, BODY, None),
            },
            Variable::Namespace | Variable::ServiceAccount => (Type::Text, 253, None),
            Variable::Labels => (Type::Labels, ITEM_BYTES, None),
            Variable::Bytes => (Type::Int, 8 * BODY, None),
            Variable::Keys => (Type::Texts, ITEM_BYTES, None),
        };
        if let Variable::Field(field) = variable {
            // An absent string reads as empty, but a number has no safe default and needs a `has()`
            // guard.
            if field.optional && kind != Type::Text && !field.is_history() {
                self.require_present(node);
            }
        }
        Ok(Typed {
            items: BODY / ITEM_BYTES,
            words,
            ..Typed::new(Expr::Variable(variable), kind, size, 0)
        })
    }

    fn list(&mut self, items: &[IdedExpr]) -> TypeResult {
        if items.is_empty() || items.len() > MAX_LIST_ITEMS {
            return Err(Rejected::new(
                format!("a list must have 1 to {MAX_LIST_ITEMS} items"),
                "use `in` under `when` for a long list",
            ));
        }
        let items = items.iter().map(|item| self.node(item)).collect::<Result<Vec<_>, _>>()?;
        let all_are = |kind| items.iter().all(|item| item.kind == kind);
        let kind =
            [Type::Texts, Type::Ints].into_iter().find(|list| list.element().is_some_and(all_are));
        let kind = kind
            .ok_or_else(|| Rejected::new("a list must be all strings or all ints", "split it"))?;
        let size = items.iter().map(|item| item.size).max().unwrap_or(0);
        let work = items.iter().map(|item| item.work).fold(0, u64::saturating_add);
        Ok(Typed {
            items: items.len() as u64,
            ..Typed::new(
                Expr::List(items.into_iter().map(|item| item.expr).collect()),
                kind,
                size,
                work,
            )
        })
    }

    /// The parser has expanded the macro to a fold, whose step tells which it was.
    fn quantify(&mut self, over: &ComprehensionExpr) -> TypeResult {
        let step = if let ast::Expr::Call(call) = &over.loop_step.expr { Some(call) } else { None };
        let counts = matches!(over.accu_init.expr, ast::Expr::Literal(LiteralValue::Int(_)));
        let (quantifier, test) = match step
            .map(|call| (call.func_name.as_str(), call.args.as_slice()))
        {
            Some((operators::LOGICAL_OR, [_, test])) => (Quantifier::Exists, test),
            Some((operators::LOGICAL_AND, [_, test])) => (Quantifier::All, test),
            Some((operators::CONDITIONAL, [test, _, _])) if counts => (Quantifier::ExistsOne, test),
            _ => {
                return Err(Rejected::new(
                    "`map` and `filter` are not allowed",
                    "use `exists`, `all` or `exists_one`",
                ));
            }
        };
        let range = self.node(&over.iter_range)?;
        let element = range.kind.element().ok_or_else(|| {
            Rejected::new(
                format!("a loop can't run over {}", range.kind.name()),
                "loop over a list",
            )
        })?;

        let name = &over.iter_var;
        let outside = self.present.clone();
        self.present.retain(|path| !path.ends_with(&format!("[{name}]")));
        self.present.extend(
            guards::path(&over.iter_range)
                .filter(|_| range.kind == Type::Labels)
                .map(|map| format!("{map}[{name}]")),
        );
        self.elements.push((name.clone(), element, range.size));
        let test = self.expect(test, Type::Bool, "a loop's test");
        self.elements.pop();
        self.present = outside;

        let test = test?;
        let work = range.work.saturating_add(range.items.saturating_mul(test.work));
        Ok(Typed::new(
            Expr::Loop(quantifier, Box::new([range.expr, test.expr])),
            Type::Bool,
            0,
            work,
        ))
    }
}

fn literal(value: &LiteralValue) -> TypeResult {
    match value {
        LiteralValue::Boolean(value) => {
            Ok(Typed::new(Expr::Bool(*value.inner()), Type::Bool, 0, 0))
        }
        LiteralValue::Int(value) => {
            Ok(Typed::new(Expr::Int(*value.inner()), Type::Int, value.inner().unsigned_abs(), 0))
        }
        LiteralValue::String(text) if text.inner().chars().count() <= MAX_TEXT_CHARS => {
            Ok(Typed::text(text.inner()))
        }
        LiteralValue::String(_) => Err(Rejected::new(
            format!("a string may have {MAX_TEXT_CHARS} characters at most"),
            "shorten it",
        )),
        LiteralValue::Null => Err(Rejected::new("there is no null here", "write `has(...)`")),
        _ => Err(Rejected::new(
            "only bool, int and string literals are allowed",
            "write a whole number or a string",
        )),
    }
}
