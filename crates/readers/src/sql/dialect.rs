//! The ways in which databases disagree about where a string or a comment ends.

/// A set of the features below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect(u16);

/// `'it\'s'`
pub const BACKSLASH: u16 = 1;
/// `"a\"b"`
pub const BACKSLASH_IN_DOUBLE_QUOTES: u16 = 1 << 1;
/// `E'it\'s'`
pub const ESCAPE_STRINGS: u16 = 1 << 2;
pub const HASH_COMMENTS: u16 = 1 << 3;
pub const SLASH_COMMENTS: u16 = 1 << 4;
pub const NESTED_COMMENTS: u16 = 1 << 5;
/// `--` begins a comment only before a space.
pub const SPACED_DASHES: u16 = 1 << 6;
/// `/*! this is run */`
pub const EXECUTED_COMMENTS: u16 = 1 << 7;
/// A carriage return ends a comment.
pub const RETURN_ENDS_LINE: u16 = 1 << 8;
/// `$tag$text$tag$`
pub const DOLLAR_QUOTES: u16 = 1 << 9;
/// `[any name]`
pub const BRACKETS: u16 = 1 << 10;
/// `q'[text]'`
pub const ORACLE_QUOTES: u16 = 1 << 11;
/// `'''text'''`
pub const TRIPLE_QUOTES: u16 = 1 << 12;

const ESCAPES: u16 = BACKSLASH | BACKSLASH_IN_DOUBLE_QUOTES;
const POSTGRES: u16 = ESCAPE_STRINGS | NESTED_COMMENTS | RETURN_ENDS_LINE | DOLLAR_QUOTES;
const MYSQL: u16 = HASH_COMMENTS | SPACED_DASHES;

const DIALECTS: [u16; 12] = [
    POSTGRES,
    // With standard_conforming_strings off, and Redshift.
    POSTGRES | BACKSLASH,
    MYSQL | ESCAPES | EXECUTED_COMMENTS,
    // A server that is older than the version in the comment.
    MYSQL | ESCAPES,
    // With NO_BACKSLASH_ESCAPES.
    MYSQL | EXECUTED_COMMENTS,
    // SQL Server.
    BRACKETS | NESTED_COMMENTS | RETURN_ENDS_LINE,
    // SQLite.
    BRACKETS,
    ORACLE_QUOTES,
    // BigQuery.
    ESCAPES | HASH_COMMENTS | TRIPLE_QUOTES | RETURN_ENDS_LINE,
    // Snowflake.
    BACKSLASH | SLASH_COMMENTS | DOLLAR_QUOTES,
    // ClickHouse.
    ESCAPES | HASH_COMMENTS | SLASH_COMMENTS | NESTED_COMMENTS | DOLLAR_QUOTES,
    // Spark.
    ESCAPES | NESTED_COMMENTS | RETURN_ENDS_LINE,
];

/// What must be in a text for a feature to matter.
const SIGNS: [(&str, u16); 13] = [
    ("\\", ESCAPES | ESCAPE_STRINGS),
    ("#", HASH_COMMENTS),
    ("//", SLASH_COMMENTS),
    ("/*", NESTED_COMMENTS),
    ("--", SPACED_DASHES),
    ("/*!", EXECUTED_COMMENTS),
    ("/*m!", EXECUTED_COMMENTS),
    ("\r", RETURN_ENDS_LINE),
    ("$", DOLLAR_QUOTES),
    ("[", BRACKETS),
    ("q'", ORACLE_QUOTES),
    ("'''", TRIPLE_QUOTES),
    ("\"\"\"", TRIPLE_QUOTES),
];

impl Dialect {
    /// One for each way of reading this text, which is in lower case. Most texts have one.
    pub fn that_differ_on(text: &str) -> Vec<Self> {
        let present = SIGNS.iter().filter(|(sign, _)| text.contains(sign));
        let relevant = present.fold(0, |all, (_, features)| all | features);
        let mut dialects = Vec::new();
        for dialect in DIALECTS.map(|it| Self(it & relevant)) {
            if !dialects.contains(&dialect) {
                dialects.push(dialect);
            }
        }
        dialects
    }

    pub fn has(self, feature: u16) -> bool {
        self.0 & feature != 0
    }
}
