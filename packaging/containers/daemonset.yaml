# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Loads rdma_mu and makes a device on each node that has the label soft-mu=true. Such a node
# must have the module and muctl installed. Replace eth0 with the nodes' netdev, and IMAGE
# with any image that has nsenter and sleep.
#
# The device outlives the pod, so that an update does not disturb the programs that use it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: soft-mu
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: soft-mu
  template:
    metadata:
      labels:
        app.kubernetes.io/name: soft-mu
    spec:
      nodeSelector:
        soft-mu: "true"
      hostNetwork: true
      hostPID: true
      automountServiceAccountToken: false
      # Process 1 is the node's, and so are the muctl, modprobe and module that this finds.
      initContainers:
        - name: up
          image: IMAGE
          command: [nsenter, --target, "1", --mount, --, muctl, up, eth0]
          securityContext:
            privileged: true
            runAsUser: 0
      # A DaemonSet's pod must keep running.
      containers:
        - name: wait
          image: IMAGE
          command: [sleep, infinity]
          resources:
            requests:
              cpu: 1m
              memory: 8Mi
          securityContext:
            runAsUser: 65534
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
