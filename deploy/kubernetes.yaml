# Workers for a Temporal cluster that is there already. Set the image, the address, the store and the connections.
apiVersion: v1
kind: ConfigMap
metadata: {name: tieout}
data:
  connections.yaml: |
    shop: {location: "postgres://tieout:${SHOP_PASSWORD}@postgres/shop", max_connections: 20}
    lake: s3://lake/
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tieout-worker}
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: tieout}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tieout}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090", prometheus.io/path: /metrics}
    spec:
      terminationGracePeriodSeconds: 20
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example.com/tieout:latest
          args: [worker, --listen, "0.0.0.0:9090", --memory, 2GiB, --log-format, json]
          env:
            - {name: TEMPORAL_ADDRESS, value: "temporal-frontend.temporal:7233"}
            - {name: TEMPORAL_NAMESPACE, value: default}
            - {name: TIEOUT_STATE, value: "s3://tieout/"}
            - {name: TIEOUT_CONNECTIONS, value: /etc/tieout/connections.yaml}
          # The connections' passwords, the AWS_* settings, and TEMPORAL_API_KEY if there is one.
          envFrom:
            - secretRef: {name: tieout}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          # A worker runs one shard for each core of its limit.
          resources:
            limits: {cpu: "4", memory: 2560Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: connections, mountPath: /etc/tieout, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: connections, configMap: {name: tieout}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: tieout-worker}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tieout}
