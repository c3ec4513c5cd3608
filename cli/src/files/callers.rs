//! Choosing the caller, and finding what governs it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, bail};
use kuberein_engine::Scope;
use kuberein_engine::text::{listed, printable, quoted};
use kuberein_engine::{Caller, Layer, OfflineContext, Stack, Stop, known_environment};

use super::policy_files::governing;
use super::{ContextArgs, PolicyFiles};
use crate::terminal;

/// One caller, and what governs it.
pub struct CallerPolicy<'a> {
    pub context: OfflineContext,
    pub stack: &'a Stack,
    /// Highest first.
    pub layers: Vec<(&'a Scope, &'a Arc<Layer>)>,
}

/// What governs each caller that some input names, worked out and warned about once.
pub struct Callers<'a> {
    policy_files: &'a PolicyFiles,
    args: &'a ContextArgs,
    known: BTreeMap<Option<Caller>, CallerPolicy<'a>>,
}

impl<'a> Callers<'a> {
    pub fn new(policy_files: &'a PolicyFiles, args: &'a ContextArgs) -> Self {
        Self { policy_files, args, known: BTreeMap::new() }
    }

    pub fn get(&mut self, named: Option<&Caller>) -> anyhow::Result<&CallerPolicy<'a>> {
        use std::collections::btree_map::Entry;
        Ok(match self.known.entry(named.cloned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                let governed = self.policy_files.governed(self.args, named)?;
                for note in governed.unset_caller() {
                    terminal::warning(&note);
                }
                free.insert(governed)
            }
        })
    }
}

impl CallerPolicy<'_> {
    /// A sentence for each part of the caller that rules read and nothing has set.
    pub fn unset_caller(&self) -> Vec<String> {
        let caller = &self.context.caller;
        let parts = [
            ("caller.namespace", caller.namespace.is_empty(), "--namespace"),
            ("caller.service_account", caller.service_account.is_empty(), "--service-account"),
            (
                "caller.namespace_labels",
                caller.namespace_labels.is_empty(),
                "--namespace-label or a Namespace manifest",
            ),
        ];
        let note = |(field, _, remedy): (&str, bool, &str)| {
            let rules = self.stack.rules().map(|it| it.rule);
            let readers = rules.filter(|it| !it.disabled && it.fields_read().any(|it| it == field));
            let ids: Vec<_> = readers.map(|rule| &rule.rule_id).take(10).collect();
            (!ids.is_empty()).then(|| {
                format!("{field} is not set, and reads as empty in {}; pass {remedy}", listed(ids))
            })
        };
        parts.into_iter().filter(|(_, is_unset, _)| *is_unset).filter_map(note).collect()
    }
}

impl PolicyFiles {
    /// `None` if the policies govern several callers and the arguments do not choose one.
    pub fn hash(&self, args: &ContextArgs) -> Option<&str> {
        let caller = self.choose(self.layers.keys().collect(), args, None).ok()?;
        self.stack(&scope_of(&caller)).map(|(_, stack)| stack.hash())
    }

    /// Completes the `named` caller from the arguments, and then from the manifests.
    pub fn caller(&self, args: &ContextArgs, named: Option<&Caller>) -> anyhow::Result<Caller> {
        self.choose(self.layers.keys().chain(self.mandates.keys()).collect(), args, named)
    }

    pub fn governed(
        &self,
        args: &ContextArgs,
        named: Option<&Caller>,
    ) -> anyhow::Result<CallerPolicy<'_>> {
        self.governed_as(self.caller(args, named)?)
    }

    /// The caller's own labels are laid over those of its Namespace manifest.
    pub fn governed_as(&self, mut caller: Caller) -> anyhow::Result<CallerPolicy<'_>> {
        if !self.sources.is_empty() && self.sources.iter().all(|it| it.source.is_library) {
            bail!(
                "these are only libraries, which enforce nothing; add a policy that imports them"
            );
        }
        let mut labels = self.namespaces.get(&caller.namespace).cloned().unwrap_or_default();
        labels.extend(Arc::unwrap_or_clone(caller.namespace_labels));
        let environment = known_environment(&labels);
        caller.namespace_labels = Arc::new(labels);
        let scope = scope_of(&caller);
        let layers: Vec<_> = governing(&self.layers, &scope).collect();
        // A caller that is not named could be any.
        let named = |own: &str, stopped: &Option<String>| {
            own.is_empty() || stopped.as_ref().is_none_or(|it| it == own)
        };
        let covers = |it: &&Stop| {
            named(&caller.namespace, &it.namespace)
                && named(&caller.service_account, &it.service_account)
        };
        Ok(CallerPolicy {
            context: OfflineContext {
                stops: self.stops.iter().filter(covers).cloned().collect(),
                caller,
                mandates: self.mandates_of(&scope).to_vec(),
                environment,
            },
            stack: &layers.last().context("there is no policy")?.1.stack,
            layers: layers.iter().map(|(scope, linked)| (*scope, &linked.layer)).collect(),
        })
    }

    fn choose(
        &self,
        scopes: Vec<&Scope>,
        args: &ContextArgs,
        named: Option<&Caller>,
    ) -> anyhow::Result<Caller> {
        let named = named.cloned().unwrap_or_default();
        let namespaces = scopes.iter().filter_map(|scope| scope.namespace()).collect();
        let given = non_empty(&named.namespace).or(args.namespace.as_deref());
        let namespace = match given {
            Some(given) if self.namespaces.contains_key(given) => Some(given),
            _ => pick("--namespace", given, namespaces)?,
        };
        let here = scopes.iter().filter(|scope| scope.namespace() == namespace);
        let accounts = here.filter_map(|scope| scope.service_account()).collect();
        // The flags describe one caller, and say nothing of those in other namespaces.
        let flags = Some(args)
            .filter(|_| args.namespace.is_none() || args.namespace.as_deref() == namespace);
        let given = non_empty(&named.service_account)
            .or(flags.and_then(|it| it.service_account.as_deref()));
        let account = pick("--service-account", given, accounts)?;
        let labels = flags.into_iter().flat_map(|it| it.namespace_labels.iter().cloned());
        Ok(Caller {
            namespace: namespace.unwrap_or_default().to_owned(),
            service_account: account.unwrap_or_default().to_owned(),
            namespace_labels: Arc::new(labels.chain((*named.namespace_labels).clone()).collect()),
        })
    }
}

pub fn scope_of(caller: &Caller) -> Scope {
    Scope::new(non_empty(&caller.namespace), non_empty(&caller.service_account))
}

fn non_empty(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty())
}

fn pick<'a>(
    flag: &str,
    given: Option<&'a str>,
    named: BTreeSet<&'a str>,
) -> anyhow::Result<Option<&'a str>> {
    let choices = || printable(&listed(named.iter().take(20))).into_owned();
    match given {
        // An unknown name may be intended, but a typo would leave a whole layer out, so warn.
        Some(given) if !named.is_empty() && !named.contains(given) => {
            terminal::warning(&format!(
                "no manifest is for {flag} {}, only for {}",
                quoted(given),
                choices()
            ));
        }
        None if named.len() > 1 => {
            bail!("the manifests govern several callers; choose one with {flag}: {}", choices())
        }
        _ => {}
    }
    Ok(given.or(named.first().copied()))
}
