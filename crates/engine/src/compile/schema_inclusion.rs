//! Proving that one parameter's JSON Schema accepts nothing that another refuses.

use serde_json::Value;

use super::schema_validation::accepts_all;

/// Whether `outer` accepts every value that `inner` does. False if that can't be proved.
pub fn is_within(inner: &Value, outer: &Value) -> bool {
    if inner == outer || *inner == Value::Bool(false) {
        return true;
    }
    if let Some(values) = listed_values(inner) {
        return accepts_all(outer, values);
    }
    match outer {
        Value::Object(keywords) => {
            keywords.iter().all(|(keyword, wanted)| implies(inner, outer, keyword, wanted))
        }
        _ => *outer == Value::Bool(true),
    }
}

/// All that a schema can accept, if it lists them.
pub fn listed_values(schema: &Value) -> Option<&[Value]> {
    let only = schema.get("const").map(std::slice::from_ref);
    only.or_else(|| Some(schema.get("enum")?.as_array()?))
}

/// Whether all that `inner` accepts meets one keyword of `outer`.
fn implies(inner: &Value, outer: &Value, keyword: &str, wanted: &Value) -> bool {
    if matches!(keyword, "title" | "description" | "default" | "examples") {
        return true;
    }
    let Some(given) = inner.get(keyword) else { return false };
    let bounds = given.as_f64().zip(wanted.as_f64());
    match keyword {
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
            bounds.is_some_and(|(given, wanted)| given >= wanted)
        }
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            bounds.is_some_and(|(given, wanted)| given <= wanted)
        }
        "type" => words(given).all(|given| {
            words(wanted).any(|wanted| given == wanted || (given, wanted) == ("integer", "number"))
        }),
        "required" => words(wanted).all(|wanted| words(given).any(|given| given == wanted)),
        "properties" => wanted
            .as_object()
            .into_iter()
            .flatten()
            .all(|(name, wanted)| given.get(name).is_some_and(|given| is_within(given, wanted))),
        // `items` and `additionalProperties` cover what `prefixItems` and `properties` leave, so
        // both schemas must leave the same.
        "items" => inner.get("prefixItems") == outer.get("prefixItems") && is_within(given, wanted),
        "additionalProperties" => {
            property_names(inner).eq(property_names(outer)) && is_within(given, wanted)
        }
        _ => given == wanted,
    }
}

/// One word, or a list of them.
fn words(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

fn property_names(schema: &Value) -> impl Iterator<Item = &String> {
    schema.get("properties").and_then(Value::as_object).into_iter().flat_map(|it| it.keys())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::is_within;

    #[test]
    fn a_narrower_schema_is_within_a_wider_one_and_never_the_reverse() {
        let closed = |properties| json!({"properties": properties, "additionalProperties": false});
        for (narrow, wide) in [
            (json!({"type": "integer"}), json!({"type": ["number", "string"]})),
            (json!({"maximum": 5, "minimum": 1}), json!({"maximum": 6, "title": "t"})),
            (json!({"enum": [1, 2]}), json!({"type": "integer", "maximum": 2})),
            (json!({"items": {"enum": ["a"]}}), json!({"items": {"enum": ["a", "b"]}})),
            (json!({"pattern": "^a"}), json!(true)),
            (json!({"required": ["a", "b"]}), json!({"required": ["a"]})),
            (closed(json!({"a": {"maximum": 1}})), closed(json!({"a": {}}))),
        ] {
            assert!(is_within(&narrow, &wide), "{narrow} {wide}");
            assert!(!is_within(&wide, &narrow), "{wide} {narrow}");
        }
        assert!(!is_within(&closed(json!({"a": {}, "b": {}})), &closed(json!({"a": {}}))));
        assert!(!is_within(
            &json!({"items": false, "prefixItems": [{}]}),
            &json!({"items": false})
        ));
    }
}
