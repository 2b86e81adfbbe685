# Needs the KubeRay operator, PostgreSQL, and the secret `unmask`. docs/cluster.md says how to make it.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: unmask
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token, secretName: unmask}
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true", metrics-export-port: "8081"}
    template:
      spec:
        securityContext: &not-root {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
        containers:
          - name: head
            image: &image registry.example.com/unmask:0.1.0
            env:
              # A node that is silent for about 8 s is dead, and its workers start elsewhere.
              - {name: RAY_health_check_period_ms, value: "1000"}
              - {name: RAY_health_check_timeout_ms, value: "1000"}
              - {name: RAY_health_check_failure_threshold, value: "4"}
            resources:
              requests: &head {cpu: "2", memory: 4Gi}
              limits: *head
  workerGroupSpecs:
    - groupName: workers
      replicas: 1
      minReplicas: 1
      maxReplicas: 16
      rayStartParams: {object-store-memory: "268435456", metrics-export-port: "8081"}
      template:
        spec:
          securityContext: *not-root
          containers:
            - name: workers
              image: *image
              resources:
                # With the CUDA image and `nvidia.com/gpu: 1`, a pod also runs a replica of the networks.
                requests: &workers {cpu: "4", memory: 5Gi}
                limits: *workers
              volumeMounts:
                - &home-mount {name: home, mountPath: /home/unmask}
          volumes:
            - &home {name: home, persistentVolumeClaim: {claimName: unmask-home}}
    - groupName: api
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {num-cpus: "0"}
      template:
        metadata:
          labels: {app: unmask-api}
          annotations: {ray.io/overwrite-container-cmd: "true"}
        spec:
          securityContext: *not-root
          containers:
            - name: api
              image: *image
              command: [unmask, serve, --cluster, "unmask-head-svc:6379"]
              env:
                - {name: UNMASK_CONFIG, value: /etc/unmask/unmask.toml}
                - {name: UNMASK_LEAST_WORKERS, value: "4"}
                - {name: UNMASK_MOST_WORKERS, value: "64"}
                - name: UNMASK_CLUSTER_TOKEN
                  valueFrom: {secretKeyRef: {name: unmask, key: auth_token}}
              ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 8081}]
              # Not /readyz: full workers are no reason to take the dashboard away.
              readinessProbe: &answers {httpGet: {path: /healthz, port: http}}
              livenessProbe: *answers
              startupProbe: {httpGet: {path: /healthz, port: http}, failureThreshold: 30}
              resources:
                requests: &api {cpu: "2", memory: 3Gi}
                limits: *api
              volumeMounts:
                - {name: settings, mountPath: /etc/unmask, readOnly: true}
                - {name: journal, mountPath: /var/lib/unmask}
                - *home-mount
          volumes:
            - name: settings
              secret: {secretName: unmask, items: [{key: unmask.toml, path: unmask.toml}]}
            - name: journal
              persistentVolumeClaim: {claimName: unmask-journal}
            - *home
---
# The downloaded models, and alerts that the database could not take.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: unmask-home
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 5Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: unmask-journal
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 25Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: unmask-api
spec:
  selector: {app: unmask-api}
  ports: [{name: http, port: 8080, targetPort: http}]
---
# Ray's ports are open to the cluster's own pods and to the operator alone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: unmask
spec:
  podSelector: {matchLabels: {ray.io/cluster: unmask}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {ray.io/cluster: unmask}}
        - namespaceSelector: {}
          podSelector: {matchLabels: {app.kubernetes.io/component: kuberay-operator}}
    - ports: [{port: 8080, protocol: TCP}, {port: 1024, endPort: 65535, protocol: UDP}]
