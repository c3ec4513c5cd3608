# An agent whose MCP server is reached through a sidecar. It uses the account of examples/quickstart.
# Only the sidecar has the server's key, so the agent has no way round it. Make the key's Secret first:
#   kubectl create secret generic tools-key -n shop --from-literal token=KEY
apiVersion: v1
kind: Pod
metadata:
  name: mcp-agent
  namespace: shop
spec:
  serviceAccountName: support-agent
  automountServiceAccountToken: false
  restartPolicy: OnFailure
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: kuberein
      # The image that the chart runs.
      image: kuberein:0.2.0
      restartPolicy: Always
      args:
        - proxy
        - --name=tools
        - --upstream=http://tools.shop.svc:8000/mcp
        - --upstream-token-file=/tools-key/token
        - --server=https://kuberein.kuberein-system.svc
        - --token-file=/kuberein/token
        - --ca-file=/kuberein/ca.crt
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: kuberein, mountPath: /kuberein, readOnly: true}
        - {name: tools-key, mountPath: /tools-key, readOnly: true}
  containers:
    - name: agent
      image: curlimages/curl:8.16.0
      command: [sh, -ec]
      args:
        - |
          for sql in 'SELECT 1' 'DROP TABLE orders'; do
            curl -s --fail-with-body --retry 30 --retry-delay 1 --retry-connrefused -w '\n' \
              -H 'MCP-Protocol-Version: 2026-07-28' -H 'Mcp-Method: tools/call' -H 'Mcp-Name: execute_sql' \
              -H 'Accept: application/json, text/event-stream' -H 'Content-Type: application/json' \
              -d '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
                     "name": "execute_sql", "arguments": {"sql": "'"$sql"'"},
                     "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28",
                               "io.modelcontextprotocol/clientCapabilities": {}}}}' \
              http://127.0.0.1:8765/mcp
          done
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes:
    - name: tools-key
      secret: {secretName: tools-key}
    - name: kuberein
      projected:
        sources:
          - serviceAccountToken: {audience: kuberein, path: token}
          - configMap: {name: kuberein-ca}
