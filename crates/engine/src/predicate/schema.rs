//! A `when` as people write it. The type exists only for its schema.

use schemars::JsonSchema;
use serde_json::Value;

use super::During;

/// A field with one operator, or one of any, all and not, or some with where, or during.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub struct When {
    /// A dotted path, such as action.name or action.params_redacted.sql.
    pub field: String,
    /// The field is exactly this. Most operands may also be another field: {$field: PATH}.
    pub equals: Value,
    /// The field is present and is not this.
    pub not_equals: Value,
    /// The field is one of this list.
    pub r#in: Value,
    /// The field is present and is none of this list.
    pub not_in: Value,
    /// The whole field matches this glob, or one of this list.
    pub glob: Value,
    /// This regular expression matches somewhere in the field.
    pub regex: Value,
    /// The field is a number above this.
    pub gt: Value,
    /// The field is a number at or above this.
    pub gte: Value,
    /// The field is a number below this.
    pub lt: Value,
    /// The field is a number at or below this.
    pub lte: Value,
    /// true if the field must be present, false if it must be absent.
    pub exists: Value,
    /// The field is a string with this in it, or a list with this member.
    pub contains: Value,
    /// A list of which one element must pass `where`: derived.commands, derived.statements, derived.files, derived.urls, derived.resources, or one in action.params_redacted.
    pub some: String,
    /// Conditions that must all hold for that element, with paths that start at it.
    pub r#where: Vec<When>,
    /// The parameter to read a derived list from, in place of its usual sources.
    pub from: String,
    /// Holds while the time is in this period.
    pub during: During,
    /// Conditions of which one must hold.
    pub any: Vec<When>,
    /// Conditions that must all hold.
    pub all: Vec<When>,
    /// A condition that must not hold.
    pub not: Box<When>,
}
