//! Validating values against a parameter's JSON Schema.

use boon::{Compiler, Draft, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

pub fn accepts_all(schema: &Value, values: &[Value]) -> bool {
    violation(schema, values).is_none()
}

pub fn violation(schema: &Value, values: &[Value]) -> Option<String> {
    const URL: &str = "urn:kuberein:parameter";
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.set_default_draft(Draft::V2020_12);
    compiler.enable_format_assertions();
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let compiled = match compiler.add_resource(URL, schema.clone()) {
        Ok(()) => compiler.compile(URL, &mut schemas),
        Err(error) => Err(error),
    };
    Some(match compiled {
        Err(boon::CompileError::ValidationError { src, .. }) => format!(
            "its schema is not valid JSON Schema: {}",
            src.to_string().lines().last().unwrap_or_default()
        ),
        Err(error) => format!("its schema is not valid JSON Schema: {error}"),
        Ok(index) => {
            let error = values.iter().find_map(|value| schemas.validate(value, index).err())?;
            format!("this value does not meet the parameter's schema: {}", first_cause(&error))
        }
    })
}

fn first_cause(error: &ValidationError<'_, '_>) -> String {
    match error.causes.first() {
        Some(cause) => first_cause(cause),
        None if error.instance_location.tokens.is_empty() => error.kind.to_string(),
        None => format!("at {}, {}", error.instance_location, error.kind),
    }
}
