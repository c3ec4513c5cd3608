use super::*;

#[test]
fn kubectl_and_helm_act_on_objects() {
    expect(
        |it| resources(&bash(it)),
        &[
            ("kubectl delete ns a b", "delete namespaces/a; delete namespaces/b"),
            (
                "kubectl --context c delete -nshop deploy.apps/web Service/api",
                "delete shop/deployments/web; delete shop/services/api",
            ),
            ("kubectl delete po,cm --all -A", "delete */pods/*; delete */configmaps/*"),
            (r#"kubectl delete $KIND a -n "$NS""#, "delete ?/?/?; delete ?/?/a"),
            ("kubectl delete -f x.yaml", "delete ?/?/?"),
            ("kubectl delete --raw /api/v1/namespaces/a", "delete namespaces/a"),
            ("kubectl delete ns a --dry-run=client; kubectl auth can-i delete ns", ""),
            (
                "kubectl scale deploy web --replicas 0 -n a",
                "update a/deployments/web/scale =0 [spec.replicas]",
            ),
            ("kubectl rollout restart deploy/web -n a", "update a/deployments/web [restart]"),
            (
                r#"kubectl patch sts db -n a -p '{"spec": {"replicas": 0}}'"#,
                "update a/statefulsets/db =0 [spec.replicas]",
            ),
            (
                r#"kubectl patch sts db -n a --type json -p '[{"op": "replace", "path": "/spec/replicas", "value": 0}]'"#,
                "update a/statefulsets/db =0 [spec.replicas]",
            ),
            ("kubectl edit cm a -n b", "update b/configmaps/a [?]"),
            (
                "kubectl get secret a -n b -oyaml; kubectl logs -f p -n b",
                "get b/secrets/a content; get b/pods/p/log",
            ),
            ("kubectl exec -it p -n a -- ls", "connect a/pods/p/exec"),
            ("kubectl drain n", "update nodes/n [spec.unschedulable]; delete */pods/*/eviction"),
            (
                "kubectl create -n a -f - <<E\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {initContainers: [{securityContext: {privileged: true}}]}}\n---\n{apiVersion: a.io/v1, kind: Proxy, metadata: {name: q, namespace: b}}\nE",
                "create a/pods/p privileged; create b/proxies/q",
            ),
            ("kubectl delete kuse,khis a -n b", "delete b/usages/a; delete b/histories/a"),
            ("kubectl delete cert a -n b", "delete b/certs/a; delete b/?/a"),
            ("oc extract secret/a -n b --to=-", "get b/secrets/a content"),
            ("helm uninstall web -n a", "delete a/releases/web; delete a/?/?"),
            ("helm --qps 4 uninstall web -n a", "delete a/releases/web; delete a/?/?"),
            ("helm test web -n a; helm secrets uninstall web -n b", "create a/?/?; connect b/?/?"),
            ("helm template web; helm repo update; helm diff upgrade web .; helm", ""),
            ("kubectl --kuberc a delete ns b", "delete namespaces/b"),
            (
                r#"kubectl patch pod a -n b -p '{"spec": {"containers": [{"name": "c", "image": "d"}]}}'"#,
                "update b/pods/a [spec.containers,spec.containers.image,spec.containers.name]",
            ),
        ],
    );
}

#[test]
fn tools_act_on_objects() {
    expect(
        |it| {
            let (name, params) = it.split_once(' ').unwrap();
            resources(&tool(name, serde_json::from_str(params).unwrap()))
        },
        &[
            (
                r#"resources_delete {"apiVersion": "v1", "kind": "Namespace", "name": "a"}"#,
                "delete namespaces/a",
            ),
            (r#"kubectl_delete {"resourceType": "ns", "name": "a"}"#, "delete namespaces/a"),
            (
                r#"manage_k8s_resource {"operation": "delete", "kind": "Namespace", "api_version": "v1", "name": "a"}"#,
                "delete namespaces/a",
            ),
            (
                r#"k8s_delete_ingress {"ingress_name": "b", "namespace": "a"}"#,
                "delete a/ingresses/b",
            ),
            (
                r#"k8s_delete_config_map {"configMapName": "b", "namespace": "a"}"#,
                "delete a/configmaps/b",
            ),
            (
                r#"k8s_delete_pvc {"pvc": "b", "namespace": "a"}"#,
                "delete a/persistentvolumeclaims/b",
            ),
            (
                r#"k8s_delete_pod {"pod": "b", "po": "c", "namespace": "a"}"#,
                "delete a/pods/c; delete a/pods/b",
            ),
            (
                r#"k8s_delete {"kind": "pod/c", "pod": "b", "namespace": "a"}"#,
                "delete a/pods/b; delete a/pods/c",
            ),
            (r#"deleteNamespace {"namespace": "a"}"#, "delete namespaces/a"),
            (r#"pods_list_in_namespace {"namespace": "a"}"#, "get a/pods/*"),
            (r#"delete_config_map {"name": "b", "namespace": "a"}"#, "delete a/configmaps/b"),
            (
                r#"kubectl_scale {"name": "b", "namespace": "a", "replicas": "0"}"#,
                "update a/deployments/b/scale =0 [spec.replicas]",
            ),
            (
                r#"kubectl_rollout {"subCommand": "restart", "resourceType": "deployment", "name": "b", "namespace": "a"}"#,
                "update a/deployments/b [restart]",
            ),
            (
                r#"kubectl_apply {"manifest": "apiVersion: v1\nkind: Secret\nmetadata: {name: b}", "namespace": "a"}"#,
                "create a/secrets/b; update a/secrets/b [?]",
            ),
            (r#"write_file {"path": "a.yaml", "content": "apiVersion: v1\nkind: Secret"}"#, ""),
            (r#"delete_secret {"name": "a"}"#, ""),
        ],
    );
}

#[test]
fn admission_gives_the_same_elements() {
    let admitted =
        |name, target, params| resources(&action(ActionKind::Tool, name, target, &params));
    assert_eq!(
        admitted("k8s.delete.namespaces", "k8s:/namespaces/a", json!({})),
        "delete namespaces/a"
    );
    assert_eq!(
        admitted("k8s.create.pods/eviction", "k8s:a/pods/b", json!({})),
        "delete a/pods/b/eviction"
    );
    let scaled =
        admitted("k8s.update.deployments/scale", "k8s:a/deployments/b", json!({"spec": {}}));
    assert_eq!(scaled, "update a/deployments/b/scale =0 [spec.replicas]");
}

#[test]
fn an_update_lists_the_paths_that_it_alters() {
    let deployment = |image, annotations| {
        let template = json!({"metadata": {"annotations": annotations}, "spec": {"containers": [{"image": image}]}});
        json!({"metadata": {"generation": image}, "spec": {"template": template}})
    };
    let (old, restarted) =
        (deployment(1, json!(null)), json!({"kubectl.kubernetes.io/restartedAt": "now"}));
    assert_eq!(changed_paths(&old, &deployment(1, restarted.clone())), ["restart"]);
    let [one, two] = [json!({"a": [{"b": 1}]}), json!({"a": [{"b": 1}, {"c": 2}]})];
    assert_eq!([changed_paths(&one, &two), changed_paths(&two, &one)], [["a", "a.c"]; 2]);
    assert_eq!(
        changed_paths(&old, &deployment(2, restarted)),
        ["restart", "spec.template.spec.containers.image"]
    );
}

#[test]
fn a_change_is_seen_by_less_usual_ways() {
    let patch = |operations| format!("kubectl -n a patch deploy b --type json -p '[{operations}]'");
    let to = |op, count| format!(r#"{{"op": "{op}", "path": "/spec/replicas", "value": {count}}}"#);
    let replicas =
        |operations: [String; 2]| bash(&patch(operations.join(","))).resources[0].replicas;
    assert_eq!(replicas([to("replace", 0), to("test", 3)]), Some(0));
    assert_eq!(
        replicas([to("replace", 3), r#"{"op": "remove", "path": "/spec/replicas"}"#.into()]),
        None
    );
    assert_eq!(
        resources(&bash("curl -X DELETE https://kubernetes.default/api/v1/namespaces/a")),
        "delete namespaces/a"
    );
    assert_eq!(resources(&bash("oc adm drain a")), resources(&bash("kubectl drain a")));
    assert_eq!(
        resources(&tool("kubectl", json!({"command": "delete ns a"}))),
        "delete namespaces/a"
    );
    let scaled = tool("scale_deployment", json!({"namespace": "a", "name": "b", "count": 0}));
    assert_eq!(resources(&scaled), "update a/deployments/b/scale =0 [spec.replicas]");
    let scaled = tool("scale_deployment", json!({"namespace": "a", "name": "b", "count": 20.0}));
    assert_eq!(resources(&scaled), "update a/deployments/b/scale =20 [spec.replicas]");
}

#[test]
fn a_call_to_the_api_has_the_method_of_its_client() {
    expect(
        |it| resources(&bash(&it.replace("URL", "https://kubernetes.default/api/v1/namespaces/a"))),
        &[
            ("http DELETE URL", "delete namespaces/a"),
            ("http URL a==b", "get namespaces/a content"),
            ("http URL 'Authorization:Bearer a=' As:b@c", "get namespaces/a content"),
            (r"http URL 'a\:b=c'", "create namespaces/a"),
            (r"http URL 'a=\:=b'", "create namespaces/a"),
            ("http URL a=b", "create namespaces/a"),
            ("curl -T b URL", "update namespaces/a [?]"),
            ("wget --post-data b URL", "create namespaces/a"),
            ("pwsh -c 'Invoke-RestMethod -Method Delete URL'", "delete namespaces/a"),
        ],
    );
}

#[test]
fn an_update_lists_an_objects_commands_if_they_may_have_changed() {
    expect(
        |changed| {
            let spec = json!({"steps": [{"script": "a", "env": [{"name": "B"}]}], "c.d": [[{"e": [{"cmd": "a"}]}]]});
            let object = json!({"spec": spec, "changedPaths": [changed]});
            programs(&action(ActionKind::Tool, "k8s.update.tasks", "k8s:a/tasks/b", &object))
        },
        &[
            ("spec.steps.script", "a"),
            ("spec.steps", "a"),
            (r#"spec."c.d".e"#, "a"),
            ("?", "a"),
            ("spec.steps.env", ""),
            ("metadata.labels.a", ""),
        ],
    );
}
