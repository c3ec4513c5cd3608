# Traefik's dynamic configuration. In Kubernetes, use traefik-middleware.yaml.
http:
  middlewares:
    kuberein:
      forwardAuth:
        address: https://kuberein.kuberein-system.svc/v1/authz-with-body
        tls: {ca: /kuberein/ca.crt}
        forwardBody: true
        # Above Kuberein's 1 MiB, so that it can refuse a larger body or, in shadow mode, record it.
        maxBodySize: 16777216
        maxResponseBodySize: 1048576
        trustForwardHeader: false
        # Removes the agent's token on the way upstream.
        authResponseHeaders: [Authorization, X-Kuberein-Token, X-Kuberein-Human]
    # Large or compressed uploads are judged without their bodies. Never route MCP this way.
    kuberein-uploads:
      forwardAuth:
        address: https://kuberein.kuberein-system.svc/v1/authz-without-body
        tls: {ca: /kuberein/ca.crt}
        maxResponseBodySize: 1048576
        trustForwardHeader: false
        authResponseHeaders: [Authorization, X-Kuberein-Token, X-Kuberein-Human]
  routers:
    uploads:
      rule: PathPrefix(`/uploads/`)
      middlewares: [kuberein-uploads]
      service: tools
    tools:
      rule: PathPrefix(`/`)
      middlewares: [kuberein]
      service: tools
  services:
    tools:
      loadBalancer:
        servers: [{url: "http://tools.shop.svc:8000"}]
