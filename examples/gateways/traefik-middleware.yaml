# Traefik in Kubernetes. Name this Middleware in each IngressRoute that agents reach.
#
# A Middleware reads its CA from a Secret in its own namespace, so copy it there, and again when the CA is renewed:
#   kubectl create secret generic kuberein-ca -n shop \
#     --from-literal=ca.crt="$(kubectl get configmap kuberein-ca -n shop -o jsonpath='{.data.ca\.crt}')"
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  name: kuberein
  namespace: shop
spec:
  forwardAuth:
    address: https://kuberein.kuberein-system.svc/v1/authz-with-body
    tls: {caSecret: kuberein-ca}
    forwardBody: true
    maxBodySize: 16777216
    maxResponseBodySize: 1048576
    # So that the method and URL which are judged are Traefik's word, and not the agent's.
    trustForwardHeader: false
    # Removes the agent's token on the way upstream.
    authResponseHeaders: [Authorization, X-Kuberein-Token, X-Kuberein-Human]
