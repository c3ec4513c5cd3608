use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use kube::api::ListParams;
use kuberein_cluster::{api, call, verified};
use kuberein_crds::{API_VERSION, BundleSpec, Pointer, PolicyBundle, PolicyRevision};
use kuberein_engine::Scope;
use kuberein_engine::text::{printable, quoted};
use serde_json::json;

use super::Output;
use crate::kubeconfig::InstallArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The policy [default: all]
    name: Option<String>,
    /// Of Policies in this namespace [default: of ClusterPolicies]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Print this revision as a manifest to apply; the start of its name is enough
    #[arg(long, value_name = "NAME")]
    revision: Option<String>,
    #[command(flatten)]
    install: InstallArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (client, operator_namespace, namespace) = (
        args.install.kubeconfig.client().await?,
        args.install.operator_namespace.as_str(),
        args.namespace.as_deref(),
    );
    let bundles = call(
        api::<PolicyBundle>(&client, Some(namespace.unwrap_or(operator_namespace)))
            .list(&ListParams::default()),
    )
    .await?;
    let mut kept: Vec<(Pointer, &str)> = Vec::new();
    for bundle in bundles.iter().filter(|it| match namespace {
        None => it.name() == Scope::Platform.bundle_name(),
        Some(namespace) => Scope::of_bundle(namespace, it.name()).is_some(),
    }) {
        let BundleSpec { sources, candidate, retired, .. } = bundle.spec_as().unwrap_or_default();
        kept.extend(candidate.map(|it| (it.source, "candidate")));
        kept.extend(
            sources
                .into_iter()
                .map(|it| (it, "in force"))
                .chain(retired.into_iter().map(|it| (it, "retired"))),
        );
    }
    kept.retain(|(it, _)| args.name.as_ref().is_none_or(|name| *name == it.name));
    kept.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
    let kind = Scope::new(namespace, None).source_kind();
    ensure!(
        !kept.is_empty(),
        "no revision of such a {kind} is kept; a Policy takes -n, and a ClusterPolicy does not"
    );

    let mut out = std::io::stdout().lock();
    let Some(wanted) = &args.revision else {
        for (Pointer { name, generation, revision, .. }, state) in &kept {
            match args.output {
                Output::Json => writeln!(
                    out,
                    "{}",
                    json!({"name": name, "generation": generation, "revision": revision, "state": state})
                )?,
                Output::Human => writeln!(
                    out,
                    "{:.12}  {state:<9}  {} generation {generation}",
                    printable(revision),
                    printable(name)
                )?,
            }
        }
        return Ok(ExitCode::SUCCESS);
    };
    kept.retain(|(it, _)| it.revision.starts_with(wanted));
    let [(pointer, _)] = kept.as_slice() else {
        bail!("{} revisions begin with {}", kept.len(), quoted(wanted))
    };
    let stored =
        call(api::<PolicyRevision>(&client, Some(operator_namespace)).get(&pointer.revision))
            .await?;
    let (_, spec) =
        verified(&stored).map_err(anyhow::Error::msg).context("the revision can't be used")?;
    let metadata = namespace.map_or_else(
        || json!({"name": pointer.name}),
        |it| json!({"name": pointer.name, "namespace": it}),
    );
    let manifest =
        json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec});
    match args.output {
        Output::Json => writeln!(out, "{manifest}")?,
        Output::Human => write!(out, "{}", serde_saphyr::to_string(&manifest)?)?,
    }
    Ok(ExitCode::SUCCESS)
}
