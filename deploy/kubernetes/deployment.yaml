apiVersion: apps/v1
kind: Deployment
metadata:
  name: relground
spec:
  selector:
    matchLabels: { app: relground }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: relground }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "3000" }
    spec:
      automountServiceAccountToken: false
      # Or the Service would put its URL into RELGROUND_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 180
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: relground }
      containers:
        - name: relground
          image: relground
          ports:
            - { name: http, containerPort: 3000 }
          env:
            # Required: without it, each pod would keep rules of its own, and lose them.
            - name: RELGROUND_RULES_DB
              valueFrom:
                secretKeyRef: { name: relground, key: rules-db }
            - name: RELGROUND_API_KEY
              valueFrom:
                secretKeyRef: { name: relground, key: api-key }
            - name: RELGROUND_READ_KEY
              valueFrom:
                secretKeyRef: { name: relground, key: read-key, optional: true }
          resources:
            # The CPU limit also sets the number of workers and threads.
            requests: { cpu: "2", memory: 1Gi }
            limits: { cpu: "2", memory: 4Gi }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # Traffic stops arriving some seconds after a pod is told to end.
            preStop:
              exec: { command: [sleep, "10"] }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
