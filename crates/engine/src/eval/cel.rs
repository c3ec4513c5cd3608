//! Evaluating a checked expression, counting the work.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::action::field::{Slot, Type};
use crate::cel::Match;
use crate::cel::expr::{Expr, NODE_WORK, Operator, Quantifier};
use crate::cel::variables::Variable;
use crate::facts::{BODY_UNSEEN, View};
use crate::pattern::BUDGET;
use crate::predicate::Truth;
use crate::vocabulary::Unseen;

/// No reason has a value in it.
type CelResult<T> = Result<T, Cow<'static, str>>;

const EXHAUSTED: &str = "it ran out of budget";

#[derive(Clone, Debug, PartialEq)]
enum Value<'a> {
    Bool(bool),
    Int(i64),
    Text(Cow<'a, str>),
    Texts(&'a [String]),
    List(Vec<Value<'a>>),
    Labels(&'a BTreeMap<String, String>),
}

struct Machine<'a> {
    view: &'a View<'a>,
    /// The first reading, if `view` is a further one.
    first: Option<&'a View<'a>>,
    /// Where text fields are read: `view`, but for a comparison that is being tried on `first`.
    texts: &'a View<'a>,
    /// An odd number of `!`s stands above.
    negated: bool,
    elements: Vec<Value<'a>>,
    budget: u64,
}

/// For a further reading, `first` is the first reading, which may satisfy an allow list in its place.
pub fn holds<'a>(cel: &'a Match, view: &'a View<'a>, first: Option<&'a View<'a>>) -> Truth {
    // What lint has let pass without `on_error` must never be cut off.
    let budget = if cel.estimate > BUDGET { BUDGET } else { u64::MAX };
    Machine { view, first, texts: view, negated: false, elements: Vec::new(), budget }
        .test(&cel.expr)
        .map_err(|reason| format!("`match` failed: {reason}"))
}

impl<'a> Value<'a> {
    fn items(&self) -> Box<dyn ExactSizeIterator<Item = Self> + '_> {
        let text = |text: &'a String| Self::Text(text.into());
        match self {
            Self::Texts(texts) => Box::new(texts.iter().map(text)),
            Self::Labels(labels) => Box::new(labels.keys().map(text)),
            Self::List(items) => Box::new(items.iter().cloned()),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// Empty for what is not a string, which the checker lets nothing ask.
    fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

impl<'a> Machine<'a> {
    fn spend(&mut self, work: impl TryInto<u64>) -> CelResult<()> {
        let left = self.budget.checked_sub(work.try_into().unwrap_or(u64::MAX));
        self.budget = left.unwrap_or(0);
        left.map(drop).ok_or(EXHAUSTED.into())
    }

    fn test(&mut self, expr: &'a Expr) -> CelResult<bool> {
        Ok(self.value(expr)? == Value::Bool(true))
    }

    /// A comparison under a `!` is an allow list, which either reading may satisfy.
    fn value(&mut self, expr: &'a Expr) -> CelResult<Value<'a>> {
        let is_allow_list = self.negated && matches!(expr, Expr::Binary(..) | Expr::Matches(..));
        let Some(first) = self.first.take_if(|_| is_allow_list) else { return self.node(expr) };
        let mut value = self.node(expr);
        if value == Ok(Value::Bool(false)) {
            self.texts = first;
            value = self.node(expr);
        }
        (self.first, self.texts) = (Some(first), self.view);
        value
    }

    fn node(&mut self, expr: &'a Expr) -> CelResult<Value<'a>> {
        self.spend(NODE_WORK)?;
        Ok(match expr {
            Expr::Bool(value) => Value::Bool(*value),
            Expr::Int(value) => Value::Int(*value),
            Expr::Text(text) => Value::Text(text.into()),
            Expr::List(items) => {
                Value::List(items.iter().map(|item| self.value(item)).collect::<CelResult<_>>()?)
            }
            Expr::Variable(variable) => self.read(*variable)?,
            Expr::Has(Variable::Field(field)) => {
                Value::Bool(!matches!(self.view.slot(field), Slot::Absent))
            }
            Expr::Has(_) => Value::Bool(true),
            Expr::Element(depth) => {
                let element = self.elements.get(*depth).cloned().unwrap_or(Value::Bool(false));
                self.spend(if let Value::Text(Cow::Owned(copied)) = &element {
                    copied.len()
                } else {
                    0
                })?;
                element
            }
            Expr::Not(inner) => {
                self.negated = !self.negated;
                let holds = self.test(inner);
                self.negated = !self.negated;
                Value::Bool(!holds?)
            }
            Expr::Size(inner) => match self.value(inner)? {
                Value::Text(text) => {
                    self.spend(text.len()).map(|()| Value::Int(text.chars().count() as i64))?
                }
                other => Value::Int(other.items().len() as i64),
            },
            Expr::LowerAscii(inner) => {
                let inner = self.value(inner)?;
                self.spend(inner.text().len())?;
                Value::Text(inner.text().to_ascii_lowercase().into())
            }
            Expr::Matches(inner, pattern) => {
                let inner = self.value(inner)?;
                self.spend(pattern.work(inner.text().len()))?;
                Value::Bool(pattern.matches(inner.text()))
            }
            Expr::Binary(operator, parts) => {
                let [left, right] = parts.as_ref();
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(*operator, left, right)?
            }
            Expr::Logic { decisive, parts } => {
                Value::Bool(self.settle(*decisive, parts.iter(), Self::test)?)
            }
            Expr::Conditional(parts) => {
                let [test, then, otherwise] = parts.as_ref();
                let chosen = if self.test(test)? { then } else { otherwise };
                self.value(chosen)?
            }
            Expr::Loop(quantifier, parts) => Value::Bool(self.quantify(*quantifier, parts)?),
        })
    }

    fn read(&self, variable: Variable) -> CelResult<Value<'a>> {
        let caller = self.view.facts.decision_context.caller;
        Ok(match variable {
            Variable::Field(field) if let Slot::Text(text) = self.texts.slot(field) => {
                Value::Text(text.into())
            }
            Variable::Field(field) => match self.view.slot(field) {
                Slot::Text(text) => Value::Text(text.into()),
                Slot::Bool(value) => Value::Bool(value),
                Slot::Count(count) => Value::Int(count.try_into().unwrap_or(i64::MAX)),
                Slot::TextList(texts) => Value::Texts(texts),
                _ if matches!(field.holds, Type::Text | Type::Enum(_)) => Value::Text("".into()),
                _ => return Err(format!("{} is absent", field.path).into()),
            },
            Variable::Namespace => Value::Text(caller.namespace.as_str().into()),
            Variable::ServiceAccount => Value::Text(caller.service_account.as_str().into()),
            Variable::Labels => Value::Labels(&caller.namespace_labels),
            Variable::Bytes | Variable::Keys if self.view.facts.unseen == Some(Unseen::Body) => {
                return Err(BODY_UNSEEN.into());
            }
            Variable::Bytes => Value::Int(self.view.content_bytes() as i64),
            Variable::Keys => Value::Texts(self.view.content_keys()),
        })
    }

    /// One `decisive` part settles it. A failed part matters only if there is none.
    fn settle<T>(
        &mut self,
        decisive: bool,
        parts: impl Iterator<Item = T>,
        test: impl Fn(&mut Self, T) -> CelResult<bool>,
    ) -> CelResult<bool> {
        let mut failure = None;
        for part in parts {
            match test(self, part) {
                Ok(outcome) if outcome == decisive => return Ok(decisive),
                Ok(_) => {}
                Err(reason) if reason == EXHAUSTED => return Err(reason),
                Err(reason) => failure = failure.or(Some(reason)),
            }
        }
        failure.map_or(Ok(!decisive), Err)
    }

    fn quantify(
        &mut self,
        quantifier: Quantifier,
        [range, test]: &'a [Expr; 2],
    ) -> CelResult<bool> {
        let range = self.value(range)?;
        let with = |machine: &mut Self, element| {
            machine.elements.push(element);
            let outcome = machine.test(test);
            machine.elements.pop();
            outcome
        };
        match quantifier {
            Quantifier::ExistsOne => Ok(range.items().try_fold(0, |count, item| {
                with(self, item).map(|holds| count + usize::from(holds))
            })? == 1),
            _ => self.settle(quantifier == Quantifier::Exists, range.items(), with),
        }
    }

    fn equal(&mut self, left: &Value<'a>, right: &Value<'a>) -> CelResult<bool> {
        if !matches!(left, Value::Texts(_) | Value::List(_)) {
            return self
                .spend(1 + left.text().len().min(right.text().len()))
                .map(|()| left == right);
        }
        let pairs = left.items().zip(right.items());
        Ok(left.items().len() == right.items().len()
            && self.settle(false, pairs, |machine, (left, right)| machine.equal(&left, &right))?)
    }

    fn binary(
        &mut self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
    ) -> CelResult<Value<'a>> {
        use Operator::*;
        let (one, other) = (left.text(), right.text());
        self.spend(if matches!(operator, Add | Contains) {
            one.len() + other.len()
        } else {
            one.len().min(other.len())
        })?;
        let int = |result: Option<i64>| {
            result.map(Value::Int).ok_or("an integer overflowed, or was divided by 0")
        };
        Ok(match (operator, &left, &right) {
            (Equal, _, _) => Value::Bool(self.equal(&left, &right)?),
            (Less, Value::Int(left), Value::Int(right)) => Value::Bool(left < right),
            (Less, _, _) => Value::Bool(one < other),
            (LessOrEqual, Value::Int(left), Value::Int(right)) => Value::Bool(left <= right),
            (LessOrEqual, _, _) => Value::Bool(one <= other),
            (Add, Value::Int(left), Value::Int(right)) => int(left.checked_add(*right))?,
            (Subtract, Value::Int(left), Value::Int(right)) => int(left.checked_sub(*right))?,
            (Multiply, Value::Int(left), Value::Int(right)) => int(left.checked_mul(*right))?,
            (Divide, Value::Int(left), Value::Int(right)) => int(left.checked_div(*right))?,
            (Remainder, Value::Int(left), Value::Int(right)) => int(left.checked_rem(*right))?,
            (Add | Subtract | Multiply | Divide | Remainder, _, _) => {
                Value::Text([one, other].concat().into())
            }
            (In, _, Value::Labels(labels)) => Value::Bool(labels.contains_key(one)),
            (In, _, _) => Value::Bool(
                self.settle(true, right.items(), |machine, item| machine.equal(&left, &item))?,
            ),
            (Index, Value::Labels(labels), _) => {
                Value::Text(labels.get(other).ok_or("the namespace has no such label")?.into())
            }
            (Index, list, index) => {
                let index = if let Value::Int(index) = index {
                    usize::try_from(*index).unwrap_or(usize::MAX)
                } else {
                    usize::MAX
                };
                self.spend(index.min(list.items().len()))?;
                list.items().nth(index).ok_or("a list has no such index")?
            }
            (Contains, _, _) => Value::Bool(one.contains(other)),
            (StartsWith, _, _) => Value::Bool(one.starts_with(other)),
            (EndsWith, _, _) => Value::Bool(one.ends_with(other)),
        })
    }
}
