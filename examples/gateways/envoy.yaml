# A whole Envoy configuration.
static_resources:
  listeners:
    - address: {socket_address: {address: 0.0.0.0, port_value: 10000}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: agents
                # So that x-forwarded-proto is Envoy's word, and the upstream gets the path that was judged.
                use_remote_address: true
                normalize_path: true
                merge_slashes: true
                # A refusal is a JSON-RPC error, which MCP clients read only with status 200. Some end their session at a 403.
                local_reply_config:
                  mappers:
                    - status_code: 200
                      filter:
                        and_filter:
                          filters:
                            - response_flag_filter: {flags: [UAEX]}
                            - header_filter: {header: {name: ":method", string_match: {exact: POST}}}
                            - header_filter: {header: {name: ":path", string_match: {safe_regex: {regex: '/mcp/?(\?.*)?'}}}}
                route_config:
                  virtual_hosts:
                    - name: tools
                      domains: ["*"]
                      routes:
                        # Large or compressed uploads are judged without their bodies. Never route MCP this way.
                        - match: {prefix: /uploads/}
                          route: {cluster: tools, timeout: 0s}
                          typed_per_filter_config:
                            kuberein: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, disabled: true}
                            kuberein-uploads: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, config: {}}
                        - match: {prefix: /}
                          route: {cluster: tools, timeout: 0s}
                http_filters:
                  - name: kuberein
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: false
                      # Envoy does not always say that it has cut a body, so its limit must be above Kuberein's 1 MiB.
                      # With a lower one, allow_partial_message must be false.
                      with_request_body: {max_request_bytes: 1048577, allow_partial_message: true}
                      allowed_headers:
                        patterns:
                          - {prefix: x-kuberein-}
                          - {prefix: content-}
                          - {prefix: x-http-method}
                          - {exact: x-method-override}
                          - {exact: x-forwarded-proto}
                          - {exact: sec-websocket-key}
                      http_service:
                        server_uri: {uri: "https://kuberein.kuberein-system.svc", cluster: kuberein, timeout: 15s}
                        path_prefix: /v1/authz-with-body
                  - name: kuberein-uploads
                    disabled: true
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: false
                      allowed_headers:
                        patterns:
                          - {prefix: x-kuberein-}
                          - {prefix: x-http-method}
                          - {exact: x-method-override}
                          - {exact: x-forwarded-proto}
                          - {exact: sec-websocket-key}
                      http_service:
                        server_uri: {uri: "https://kuberein.kuberein-system.svc", cluster: kuberein, timeout: 15s}
                        path_prefix: /v1/authz-without-body
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: kuberein
      type: STRICT_DNS
      load_assignment:
        cluster_name: kuberein
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: kuberein.kuberein-system.svc, port_value: 443}}}
      transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          common_tls_context:
            validation_context:
              trusted_ca: {filename: /kuberein/ca.crt}
              match_typed_subject_alt_names:
                - {san_type: DNS, matcher: {exact: kuberein.kuberein-system.svc}}
    - name: tools
      type: STRICT_DNS
      load_assignment:
        cluster_name: tools
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: tools.shop.svc, port_value: 8000}}}
