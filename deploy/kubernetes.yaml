# Two replicas on your own Redis, which needs an append-only file (docs/durability.md).
# docs/deployment.md shows how to make the secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pocketron
spec:
  replicas: 2
  selector:
    matchLabels: {app: pocketron}
  template:
    metadata:
      labels: {app: pocketron}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40 # time to drain and save snapshots
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pocketron
          image: pocketron # build the Dockerfile, push it, and name it here
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: POCKETRON_STORE
              valueFrom:
                secretKeyRef: {name: pocketron, key: store}
            - {name: POCKETRON_KEYS_FILE, value: /etc/pocketron/keys.toml}
            - {name: POCKETRON_LOG_FORMAT, value: json}
          volumeMounts:
            - {name: keys, mountPath: /etc/pocketron, readOnly: true} # a subPath is never updated
          # A new pod waits for the store. A running one stays in service without it, and predicts.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 100
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]} # until the Service has stopped sending requests here
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: keys
          secret:
            secretName: pocketron
            items: [{key: keys.toml, path: keys.toml}]
---
apiVersion: v1
kind: Service
metadata:
  name: pocketron
spec:
  selector: {app: pocketron}
  ports:
    - {name: http, port: 8000, targetPort: http}
