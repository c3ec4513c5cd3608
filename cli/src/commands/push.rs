use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use kuberein_artefact::{self as artefact, Access, Contents, Repository};
use kuberein_engine::Source;
use kuberein_engine::json::canonical_without_nulls;
use kuberein_engine::text::listed;
use serde_json::json;

use super::Output;
use crate::files::{self, PolicyArgs, PolicyFiles};

#[derive(clap::Args)]
pub struct Args {
    /// Where to, such as registry.example.com/policies/baseline:1.4.0. Credentials are Docker's
    #[arg(value_name = "REF")]
    reference: String,
    #[command(flatten)]
    policies: PolicyArgs,
    /// The key to sign with: cosign's, with its password in COSIGN_PASSWORD, or P-256 in PKCS #8
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The library to push, if the files hold several that none imports
    #[arg(long, value_name = "NAME[@VERSION]")]
    library: Option<String>,
    /// The registry's CA, in PEM
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Use no TLS. That is the default on loopback
    #[arg(long)]
    plain_http: bool,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let inputs = files::read(&args.policies.paths);
    let policy_files = PolicyFiles::keeping_texts(inputs.clone(), &args.policies.context)?
        .fail_on_errors(|_| true)?;
    let library = choose(&policy_files, args.library.as_deref())?;
    let fetched: Vec<_> = policy_files
        .fetched
        .iter()
        .map(|it| (&it.digest, canonical_without_nulls(&it.spec)))
        .collect();
    let texts = policy_files
        .sources
        .iter()
        .map(|it| (&it.source.digest, &it.canonical_text))
        .chain(fetched.iter().map(|(digest, text)| (*digest, text)));
    let texts: BTreeMap<_, _> =
        texts.map(|(digest, text)| (digest.as_str(), text.as_str())).collect();
    let inputs = inputs
        .iter()
        .filter_map(|file| Some((file.name.rsplit('/').next()?, file.text.as_deref().ok()?)));
    let contents = Contents::new(library, &texts, inputs);

    let password = std::env::var("COSIGN_PASSWORD").unwrap_or_default();
    let key = std::fs::read_to_string(&args.key)
        .map_err(Into::into)
        .and_then(|pem| artefact::read_key(&pem, &password));
    let (key, ca) = (
        key.context("in --key")?,
        args.ca.as_ref().map(std::fs::read_to_string).transpose().context("in --ca")?,
    );
    let host = artefact::registry_host(&args.reference)?;
    let credential =
        credential(&host).with_context(|| format!("can't get Docker's credential for {host}"))?;
    super::block_on(async {
        let access = Access { credential, ca, plain_http: args.plain_http };
        let repository = Repository::new(&args.reference, access)?;
        let pushed = format!(
            "{}@{}",
            repository.name(),
            artefact::push(&repository, &contents, &key).await?
        );
        let import = json!({"name": library.name, "version": library.version, "digest": library.digest, "oci": pushed});
        match args.output {
            Output::Json => writeln!(std::io::stdout(), "{import}")?,
            Output::Human => write!(
                std::io::stdout(),
                "# Pushed and signed. To use it:\n{}",
                serde_saphyr::to_string(&json!({"imports": [import]}))?
            )?,
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// The user name and password that Docker has for a registry. `None` only if it has none.
fn credential(host: &str) -> anyhow::Result<Option<(String, String)>> {
    /// What every credential helper prints, as it fails, if it has nothing for the host.
    const NOT_FOUND: &str = "credentials not found in native keychain";

    let folder = std::env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
    let Some(folder) = folder.or_else(|| Some(std::env::home_dir()?.join(".docker"))) else {
        return Ok(None);
    };
    let path = folder.join("config.json");
    let config = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("can't read {}", path.display()))?,
    };
    if config.trim().is_empty() {
        return Ok(None);
    }
    match get_credential_from_reader(config.as_bytes(), host) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(Some((user, password)).filter(|(_, password)| !password.is_empty()))
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            bail!(
                "it is an identity token, which is not supported; log in with a user name and password"
            )
        }
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::HelperFailure { stdout, .. })
            if stdout.trim() == NOT_FOUND =>
        {
            Ok(None)
        }
        Err(CredentialRetrievalError::HelperFailure { helper, stdout, stderr }) => {
            bail!("{helper} failed: {}", [stdout.trim(), stderr.trim()].join(" ").trim())
        }
        Err(CredentialRetrievalError::HelperCommunicationError) => {
            bail!(
                "the credential helper that {} names can't be run; is it on PATH?",
                path.display()
            )
        }
        Err(error) => Err(error).with_context(|| format!("with {}", path.display())),
    }
}

fn choose<'a>(policy_files: &'a PolicyFiles, wanted: Option<&str>) -> anyhow::Result<&'a Source> {
    let libraries =
        || policy_files.sources.iter().map(|it| &it.source).filter(|source| source.is_library);
    let label = |it: &Source| {
        format!(
            "{}@{}",
            it.name.as_deref().unwrap_or_default(),
            it.version.as_deref().unwrap_or_default()
        )
    };
    let is_wanted = |it: &&Source| match wanted {
        Some(wanted) => it.name.as_deref() == Some(wanted) || label(it) == wanted,
        None => {
            !libraries().any(|other| other.lock.values().any(|locked| locked.digest == it.digest))
        }
    };
    match libraries().filter(is_wanted).collect::<Vec<_>>().as_slice() {
        [only] => Ok(only),
        _ if libraries().next().is_none() => bail!(
            "only a library can be imported; give the policy `library: true`, a `name` and a `version`"
        ),
        _ => bail!("choose one with --library: {}", listed(libraries().map(label))),
    }
}
