use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::Context;
use kuberein_decider::{Decider, Local};
use kuberein_proxy::http::{self, Credential, Upstream};
use kuberein_proxy::{Pins, Proxy, stdio};

use super::daemon;
use super::decider::{Choice, DeciderArgs};

/// The two that read the pipes, and some for writes that have to wait.
pub const SPARE_THREADS: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// What rules know the server by: its actions have the target mcp:NAME
    #[arg(long, value_parser = name)]
    name: String,
    #[command(flatten)]
    decider: DeciderArgs,
    /// Record each tool's definition in this file, and refuse a tool that changes until `kuberein pins` accepts it
    #[arg(long, value_name = "FILE")]
    pin: Option<PathBuf>,
    /// The MCP endpoint of a server that speaks streamable HTTP
    #[arg(long, value_name = "URL", required_unless_present = "command")]
    upstream: Option<String>,
    /// Where clients connect. Whoever can reach it can use the server
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8765", value_parser = daemon::address)]
    listen: SocketAddr,
    /// Send the server this bearer token in place of the client's; read each time
    #[arg(long, value_name = "FILE")]
    upstream_token_file: Option<PathBuf>,
    /// Send that file's content as this header instead, such as X-Api-Key
    #[arg(long, value_name = "NAME", requires = "upstream_token_file")]
    upstream_token_header: Option<String>,
    /// The CA of the server's certificate [default: the system's roots]
    #[arg(long, value_name = "FILE")]
    upstream_ca_file: Option<PathBuf>,
    /// An Origin to accept besides loopback, such as https://app.example.com; repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// The command that starts a server on standard input and output
    #[arg(last = true, conflicts_with_all = ["upstream", "listen", "upstream_token_file", "upstream_ca_file", "allow_origin"])]
    command: Vec<OsString>,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = (1..=200).contains(&text.len())
        && text.chars().all(|it| it.is_alphanumeric() || "-_./@".contains(it));
    is_plain
        .then(|| text.to_owned())
        .ok_or("write a name of letters, digits and -_./@, with no `mcp:` before it")
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let workspace = args.decider.workspace()?;
    let decider = decider(args.decider.choose()?);
    let pins = args.pin.map(|path| Pins::open(path, args.name.clone())).transpose()?;
    let proxy = Proxy::new(args.name, Arc::clone(&decider), workspace, pins);
    let result = match args.command.split_first() {
        Some((program, arguments)) => {
            let mut command = Command::new(program);
            command.args(arguments);
            stdio::run(proxy, command).await
        }
        None => {
            let header = args.upstream_token_header.map(|it| it.parse()).transpose();
            let header = header.context("in --upstream-token-header")?;
            let credential = args.upstream_token_file.map(|file| Credential { file, header });
            let upstream = Upstream::new(
                &args.upstream.unwrap_or_default(),
                args.upstream_ca_file.as_deref(),
                credential,
            );
            http::run(proxy, args.listen, upstream.context("in --upstream")?, args.allow_origin)
                .await
                .map(|()| ExitCode::SUCCESS)
        }
    };
    decider.finish().await;
    result
}

fn decider(choice: Choice) -> Arc<Decider> {
    let (watched, options) = match choice {
        Choice::Webhook(decider) => return Arc::new(decider),
        Choice::Files(files) => *files,
    };
    let decider = Arc::new(Decider::Local(Local::new(watched.context.clone(), options).into()));
    let reloading = Arc::clone(&decider);
    watched.on_change(move |context| {
        if let Decider::Local(local) = &*reloading {
            local.reload(context);
        }
    });
    decider
}
