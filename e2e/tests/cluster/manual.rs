//! The commands in the manual, run as they are written.

use std::path::Path;
use std::process::Command;

use kuberein_e2e::*;
use tempfile::TempDir;

fn blocks_in(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let commands = |block: &str| {
        Some(block.strip_prefix("sh\n").or(block.strip_prefix("console\n"))?.to_owned())
    };
    text.split("```").skip(1).step_by(2).filter_map(commands).collect()
}

fn block(page: &str, words: &str) -> String {
    blocks_in(page.as_ref())
        .into_iter()
        .find(|block| block.contains(words))
        .unwrap_or_else(|| panic!("{page} has no {words}"))
}

/// The first output that a page shows.
fn shown_in(page: &str) -> String {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    text.split("```text\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

/// Stands in for a checkout, so that what the commands write stays out of the real one.
fn checkout() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["charts", "cli", "examples"] {
        std::os::unix::fs::symlink(repository().join(name), folder.path().join(name)).unwrap();
    }
    std::os::unix::fs::symlink(kuberein().get_program(), folder.path().join("kuberein")).unwrap();
    folder
}

fn shell(checkout: &TempDir, script: &str) -> Command {
    let mut bash = command("bash");
    bash.current_dir(checkout.path()).args([
        "-eo",
        "pipefail",
        "-c",
        &format!("PATH=$PWD:$PATH\n{script}"),
    ]);
    bash
}

#[test]
fn every_kuberein_command_line_is_understood() {
    let docs =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (folder, mut checked) = (checkout(), 0);
    for block in docs.filter(|path| path.is_file()).flat_map(|page| blocks_in(&page)) {
        let lines = block.lines().map(|line| line.split(" # ").next().unwrap());
        for line in lines.flat_map(|line| line.split(['|', '&', '>'])).map(str::trim) {
            if line.starts_with("kuberein ") {
                // What follows `--` is another program's command line.
                let line = line.split(" -- ").next().unwrap();
                // Arguments are checked in order, so help comes only if all before it are good.
                run(&mut shell(&folder, &format!("{line} --help")), "");
                checked += 1;
            }
        }
    }
    assert!(checked > 20, "{checked}");
}

#[test]
fn the_commands_that_need_no_cluster_do_what_is_said() {
    let folder = checkout();
    let readme = block("README.md", "kuberein check");
    let (line, shown) = readme.rsplit_once("$ ").unwrap().1.split_once('\n').unwrap();
    assert_eq!(try_run(&mut shell(&folder, line), "").unwrap_err(), shown);

    let verify = block("docs/record.md", "--key").lines().last().unwrap().to_owned();
    for (script, status, words) in [
        (block("docs/cli.md", "lint"), 0, "shop"),
        (block("docs/cli.md", "explain"), 3, "REQUIRE_APPROVAL"),
        (block("docs/cli.md", "compile"), 0, "sha256:"),
        (block("docs/testing.md", "--junit"), 0, "passed"),
        (block("docs/baseline.md", "explain"), 3, "KB-GIT-"),
        (block("docs/lists.md", "explain"), 2, shown_in("docs/lists.md").as_str()),
        (verify, 0, "ok   chain"),
    ] {
        let output = shell(&folder, &script).output().unwrap();
        let says_it = String::from_utf8_lossy(&output.stdout).contains(words);
        assert!(output.status.code() == Some(status) && says_it, "{script}: {output:?}");
    }
}

#[test]
fn the_install_without_helm_works_and_so_do_the_commands_for_a_cluster() {
    let (cluster, folder, port) = (Cluster::bare(), checkout(), free_port());
    let sh = |script: &str| cluster.aim(shell(&folder, script));
    let install = block("docs/install.md", "kuberein operator").replace("8443", &port.to_string());
    let (daemons, steps): (Vec<_>, Vec<_>) = install.lines().partition(|line| line.ends_with('&'));
    run(&mut sh(&steps.join("\n")), "");
    let start =
        |line: &&str| Daemon::start(&mut sh(&format!("exec {}", line.trim_end_matches('&'))));
    let _daemons: Vec<_> = daemons.iter().map(start).collect();

    await_port(port);
    cluster.kubectl("apply -f examples/quickstart");
    let revision =
        cluster.await_reason("kpol refunds -n shop", "Active")["status"]["revision"].clone();
    let ask = format!(
        r#"curl -s --cacert ca.crt https://localhost:{port}/v1/proposals -d @examples/proposals/refund.jsonl \
           -H "Authorization: Bearer $(kubectl create token support-agent -n shop --audience kuberein)""#
    );
    let says = |script: &str, words: &str| {
        eventually(
            || try_run(&mut sh(script), ""),
            |said| said.as_ref().is_ok_and(|it| it.contains(words)),
        )
        .unwrap();
    };
    says(&ask, r#""status":"pending""#);
    says(&block("docs/operations.md", "kuberein status"), "shop/tenant");
    says(&block("docs/operations.md", "kubectl events"), "ApprovalRequired");
    says(
        &block("docs/shipping.md", "history").replace("2a9783f1c0ca", &text(&revision)[..12]),
        "policy.kuberein.io/refunds",
    );
    says(&block("docs/install.md", "kubectl delete"), "deleted");
}
