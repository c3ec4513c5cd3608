//! An action in the form that is easiest to judge. Every form shows all of it.

mod cautions;
mod diff;
mod table;

use kuberein_decision::approval::DisplayedAction;
use kuberein_engine::Kind;
use kuberein_engine::text::{clip, listed};
use serde_json::Value;

pub use cautions::{cautions, heading};
pub use diff::Diff;
pub use table::Table;

const PREVIEW_CHARS: usize = 140;
/// Indenting more values than this would make a page too large to open.
const MAX_YAML_VALUES: usize = 20_000;

pub enum Parameters {
    None,
    Table(Table),
    /// With the whole of the new object.
    Update(Diff, String),
    /// A Kubernetes object, or what is too large for a table.
    Text(String),
}

impl Parameters {
    pub fn is_diff(&self) -> bool {
        matches!(self, Self::Update(..))
    }

    pub fn of(action: &DisplayedAction) -> Self {
        let Some(text) = &action.params else { return Self::None };
        let Ok(params) = serde_json::from_str::<Value>(text) else {
            return Self::Text(text.clone());
        };
        if params.is_null() || params.as_object().is_some_and(|it| it.is_empty()) {
            return Self::None;
        }
        let whole = || yaml(&params).unwrap_or_else(|| text.clone());
        let before = action.before.as_deref().and_then(|it| serde_json::from_str(it).ok());
        if let Some(diff) = before.and_then(|before| Diff::of(before, params.clone(), yaml)) {
            return Self::Update(diff, whole());
        }
        let table = (!is_kubernetes_object(action, &params)).then(|| Table::of(&params)).flatten();
        table.map_or_else(|| Self::Text(whole()), Self::Table)
    }
}

/// One line that tells an action from others of the same name.
pub fn preview(action: &DisplayedAction) -> String {
    let params = action.params.as_deref().and_then(|it| serde_json::from_str::<Value>(it).ok());
    let params = params.filter(|it| {
        it.as_object().is_some_and(|it| !it.is_empty()) && !is_kubernetes_object(action, it)
    });
    let text = match params.as_ref().and_then(Table::of) {
        Some(Table { code, rows }) => {
            code.into_iter().next().map(|it| it.text).unwrap_or_else(|| {
                listed(rows.iter().map(|it| format!("{}: {}", it.path, it.text)))
            })
        }
        None => String::new(),
    };
    clip(&text, PREVIEW_CHARS).into_owned()
}

/// `None` if it has too many values.
pub fn yaml(value: &Value) -> Option<String> {
    fn count(value: &Value) -> usize {
        1 + match value {
            Value::Array(items) => items.iter().map(count).sum(),
            Value::Object(map) => map.values().map(count).sum(),
            Value::String(text) => text.matches('\n').count(),
            _ => 0,
        }
    }
    let text = (count(value) <= MAX_YAML_VALUES).then(|| serde_saphyr::to_string(value).ok())??;
    // What is shown must mean what was sent.
    let is_faithful = serde_saphyr::from_str::<Value>(&text).is_ok_and(|it| it == *value);
    is_faithful.then(|| text.strip_suffix('\n').unwrap_or(&text).to_owned())
}

fn is_kubernetes_object(action: &DisplayedAction, params: &Value) -> bool {
    action.kind == Kind::Custom && params.get("apiVersion").and(params.get("metadata")).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(params: Value, before: Option<Value>) -> Parameters {
        let (params, before) = (params.to_string(), before.map(|it| it.to_string()));
        let action = json!({"kind": "custom", "name": "n", "target": "t", "params": params, "before": before});
        Parameters::of(&serde_json::from_value(action).unwrap())
    }

    #[test]
    fn no_two_different_parameters_give_the_same_rows() {
        let params = json!({"a": {"b": 5}, "a.b": "5", "e": "", "l": [true, []], "sql": "select 1", "z": "x\ny"});
        let Parameters::Table(Table { code, rows }) = shown(params, None) else { panic!() };
        let words = |it: &table::Row| format!("{} {}", it.path, it.text);
        let expected = ["a.b 5", r#""a.b" "5""#, r#"e """#, "l[0] true", "l[1] []"];
        assert_eq!(rows.iter().map(words).collect::<Vec<_>>(), expected);
        assert_eq!(code.iter().map(words).collect::<Vec<_>>(), ["sql select 1", "z x\ny"]);
    }

    #[test]
    fn what_is_too_large_for_a_table_is_still_shown_whole() {
        for params in [json!({"k".repeat(100_000): vec![0; 50_000]}), json!({"rows": vec![7; 600]})]
        {
            let Parameters::Text(text) = shown(params.clone(), None) else { panic!() };
            let is_json = text == serde_json::to_string(&params).unwrap();
            assert!(is_json || serde_saphyr::from_str::<Value>(&text).unwrap() == params);
        }
    }

    #[test]
    fn an_update_shows_the_lines_that_change_and_names_changes_that_are_hidden() {
        let object = |generation, replicas| json!({"metadata": {"generation": generation, "name": "web"}, "spec": {"replicas": replicas}});
        let mut new = object(2, 0);
        new["changedPaths"] = json!(["data.key", "spec.replicas"]);
        let Parameters::Update(diff, _) = shown(new, Some(object(1, 3))) else { panic!() };
        let changed = diff.hunks.iter().flatten().filter(|it| it.class != "same");
        let changed: Vec<_> = changed.map(|it| (it.class, it.text.trim())).collect();
        assert_eq!(changed, [("removed", "replicas: 3"), ("added", "replicas: 0")]);
        assert_eq!(diff.paths, ["data.key", "spec.replicas"]);
    }
}
