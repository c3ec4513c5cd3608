# Traefik's dynamic configuration. In Kubernetes, use traefik-middleware.yaml.
http:
  middlewares:
    kuberein:
      forwardAuth:
        address: https://kuberein.kuberein-system.svc/v1/authz
        tls: {ca: /kuberein/ca.crt}
        forwardBody: true
        maxBodySize: 1048576
        maxResponseBodySize: 1048576
        trustForwardHeader: false
        # Removes the agent's token on the way upstream.
        authResponseHeaders: [Authorization, X-Kuberein-Token, X-Kuberein-Human]
  routers:
    tools:
      rule: PathPrefix(`/`)
      middlewares: [kuberein]
      service: tools
  services:
    tools:
      loadBalancer:
        servers: [{url: "http://tools.shop.svc:8000"}]
