//! `helm`. A release is the resource `releases` of the group `helm.sh`, and what it holds is unknown.

use super::kinds::Type;
use super::manifest::add;
use crate::collector::Collector;
use crate::limits::Result;
use crate::lists::Verb;
use crate::programs::Arguments;

/// The subcommands, and two common plugins, that act on no object.
const HARMLESS: &str = "completion create dep dependencies dependency diff env fetch help inspect lint package \
    plugin pull push registry repo search show template unittest verify version";

pub fn read_helm(arguments: &Arguments<'_>, found: &mut Collector) -> Result {
    let namespace = super::kubectl::namespace(arguments);
    let names: Vec<_> = arguments.own_operands().iter().map(|it| it.known_or_unknown()).collect();
    let subcommand = arguments.operands.first().map_or("", |it| &it.text);
    let Some(verb) = helm_verb(subcommand) else {
        let verb = match subcommand {
            word if word.is_empty() || HARMLESS.split(' ').any(|it| it == word) => return Ok(()),
            "test" => Verb::Create,
            // A plugin, or a subcommand that is not known, could do anything.
            _ => Verb::Connect,
        };
        return add(Type::unknown().resource(verb, namespace.as_deref(), None), found);
    };
    let installs = verb == Verb::Update && arguments.has_flag(&["-i", "--install"]);
    let names = names.iter().map(|it| Some(&**it)).skip(usize::from(subcommand == "get"));
    let names: Vec<_> = names.take(if verb == Verb::Delete { usize::MAX } else { 1 }).collect();
    for name in if names.is_empty() { vec![Some("*")] } else { names } {
        for verb in installs.then_some(Verb::Create).into_iter().chain([verb]) {
            read_release(verb, namespace.as_deref(), name, found)?;
        }
    }
    Ok(())
}

pub fn helm_verb(word: &str) -> Option<Verb> {
    match word {
        "install" => Some(Verb::Create),
        "upgrade" | "rollback" => Some(Verb::Update),
        "uninstall" | "delete" | "del" | "un" => Some(Verb::Delete),
        "list" | "ls" | "status" | "get" | "history" | "hist" => Some(Verb::Get),
        _ => None,
    }
}

pub fn read_release(
    verb: Verb,
    namespace: Option<&str>,
    name: Option<&str>,
    found: &mut Collector,
) -> Result {
    add(Type::named("releases", Some("helm.sh")).resource(verb, namespace, name), found)?;
    if verb == Verb::Get {
        Ok(())
    } else {
        add(Type::unknown().resource(verb, namespace, None), found)
    }
}
