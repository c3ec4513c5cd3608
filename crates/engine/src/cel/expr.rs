//! A checked expression.

use std::sync::Arc;

use super::variables::Variable;
use crate::pattern::Pattern;

/// What evaluating one node counts for, in the steps that a regex's budget is counted in.
pub const NODE_WORK: u64 = 16;

#[derive(Debug)]
pub enum Expr {
    Bool(bool),
    Int(i64),
    Text(String),
    List(Vec<Expr>),
    Variable(Variable),
    Has(Variable),
    /// A loop's variable, by how many loops are outside that loop.
    Element(usize),
    Not(Box<Expr>),
    Size(Box<Expr>),
    LowerAscii(Box<Expr>),
    Matches(Box<Expr>, Arc<Pattern>),
    Binary(Operator, Box<[Expr; 2]>),
    /// `||` if `decisive` is true, `&&` if it is false.
    Logic {
        decisive: bool,
        parts: Box<[Expr; 2]>,
    },
    Conditional(Box<[Expr; 3]>),
    /// A loop over the first expression, which tests each item with the second.
    Loop(Quantifier, Box<[Expr; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    Less,
    LessOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    In,
    Index,
    Contains,
    StartsWith,
    EndsWith,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Exists,
    All,
    ExistsOne,
}
