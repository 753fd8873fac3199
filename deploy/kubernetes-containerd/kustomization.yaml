# The DaemonSet with containerd's socket, which adds exact times and the sizes of layers. It is what the chart renders
# with containerd.enabled.
#
#   kubectl apply -k deploy/kubernetes-containerd
#
# This grants root's power over every node. The exporter only reads from the socket, but whoever takes over its
# process can start a privileged container and read every pod's secrets. The read-only mount does not prevent that.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kubernetes
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: workload-exporter
        namespace: workload-exporter
      spec:
        template:
          spec:
            securityContext:
              # The socket belongs to root's group. The user stays nobody.
              supplementalGroups: [0]
            containers:
              - name: workload-exporter
                volumeMounts:
                  # The folder, since containerd makes a new socket when it restarts. Containers' file systems are
                  # mounted below it, and without propagation the pod would hold on to them after they end.
                  - {name: containerd, mountPath: /run/containerd, readOnly: true, mountPropagation: HostToContainer}
            volumes:
              # On k3s and RKE2, make this path /run/k3s/containerd.
              - name: containerd
                hostPath: {path: /run/containerd, type: Directory}
