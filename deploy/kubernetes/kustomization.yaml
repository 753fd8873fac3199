# Lets ../kubernetes-containerd, or an overlay of your own, build on the DaemonSet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workload-exporter.yaml
