//! What one part of an expression proves to be present for another, as in `has(x) && x > 1`.

use cel::common::ast::{Expr, IdedExpr, LiteralValue, operators};

/// `a.b.c`, if that is all the expression is. A map's `m['k']` is written `m.k` too.
pub fn path(node: &IdedExpr) -> Option<String> {
    match &node.expr {
        Expr::Ident(name) => Some(name.clone()),
        Expr::Select(select) => Some(format!("{}.{}", path(&select.operand)?, select.field)),
        Expr::Call(call) if call.func_name == operators::INDEX => {
            entry(call.args.first()?, call.args.get(1)?)
        }
        _ => None,
    }
}

fn entry(map: &IdedExpr, key: &IdedExpr) -> Option<String> {
    match &key.expr {
        Expr::Literal(LiteralValue::String(key)) => Some(format!("{}.{}", path(map)?, key.inner())),
        Expr::Ident(element) => Some(format!("{}[{element}]", path(map)?)),
        _ => None,
    }
}

/// The paths that are present whenever `node` comes out as `outcome`.
pub fn proven(node: &IdedExpr, outcome: bool) -> Vec<String> {
    match &node.expr {
        Expr::Select(select) if select.test && outcome => path(node).into_iter().collect(),
        Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice(), outcome) {
            (operators::IN, [key, map], true) => entry(map, key).into_iter().collect(),
            (operators::LOGICAL_NOT, [inner], _) => proven(inner, !outcome),
            (operators::LOGICAL_AND, parts, true) | (operators::LOGICAL_OR, parts, false) => {
                parts.iter().flat_map(|part| proven(part, outcome)).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
