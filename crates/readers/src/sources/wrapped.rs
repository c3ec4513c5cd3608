//! Tools that stand for one program, and whose arguments leave out its name.

use heck::ToKebabCase;
use serde_json::Value;

use super::ActionReader;
use super::commands::quoted;
use crate::limits::Result;
use crate::tool::Tool;

const PROGRAMS: [&str; 16] = [
    "aws",
    "az",
    "bq",
    "docker",
    "gcloud",
    "gh",
    "git",
    "gsutil",
    "helm",
    "kubectl",
    "oc",
    "podman",
    "pulumi",
    "terraform",
    "terragrunt",
    "tofu",
];
/// These may follow the program in the tool's name, as in `run_gcloud_command`.
const ENDINGS: [&str; 4] = ["command", "cmd", "cli", "tool"];

impl ActionReader<'_> {
    pub(super) fn wrapped_program(&mut self, tool: &Tool<'_>) -> Result {
        let last = tool.words.iter().rfind(|it| !ENDINGS.contains(&it.as_str()));
        let Some(program) = last.filter(|it| PROGRAMS.contains(&it.as_str())) else {
            return Ok(());
        };
        // `run_in_docker` is given a whole command.
        if tool.is_named(&["in"]) {
            return Ok(());
        }
        let operation = tool.text(&["service_name"]).zip(tool.text(&["operation_name"]));
        let operation =
            operation.map(|(service, name)| Value::from([service, &name.to_kebab_case()]));
        let given = tool.values(&["command", "subcommand", "args", "arguments"]).chain(&operation);
        let mut words = vec![Value::from(program.as_str())];
        let given: Vec<_> = given.collect();
        let is_a_line = given.iter().any(|it| it.is_string());
        for value in given {
            match value {
                Value::Array(items) if is_a_line => words.extend(items.iter().map(quoted)),
                Value::Array(items) => words.extend_from_slice(items),
                other => words.push(other.clone()),
            }
        }
        let first =
            words.get(1).and_then(Value::as_str).and_then(|it| it.split_whitespace().next());
        if first.is_none() {
            return Ok(());
        }
        if first == Some(program) {
            // It is read as any tool's `command` is, unless it has another name.
            if tool.value(&["command"]).is_some() {
                return Ok(());
            }
            words.remove(0);
        }
        let words = self.words(&Value::Array(words));
        self.argument_list(&words, is_a_line)
    }
}
