apiVersion: v1
kind: Secret
metadata: {name: x}
stringData: {k: v}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: x}
data: {k: ''}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: x}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
---
apiVersion: v1
kind: Service
metadata: {name: x}
spec: {type: LoadBalancer, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: x}
spec:
  selector: {matchLabels: {app: x}}
  template: {metadata: {labels: {app: x}}, spec: {hostNetwork: false, volumes: [{name: a, hostPath: {path: /a}}, {name: b, secret: {secretName: x}}, {name: c, emptyDir: {}}], containers: [{name: c, image: c}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: x}
spec:
  selector: {matchLabels: {app: x}}
  template: {metadata: {labels: {app: x}}, spec: {containers: [{name: c, image: c}]}}
  volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: x}
spec:
  template: {metadata: {labels: {app: x}}, spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: x}
spec:
  schedule: '@daily'
  jobTemplate: {spec: {template: {metadata: {labels: {app: x}}, spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: x}
spec: {minAvailable: 1, selector: {matchLabels: {app: x}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: x}
spec: {podSelector: {}, egress: [{ports: [{port: 53}], to: [{namespaceSelector: {}}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: x}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: u}]
