# Adds containers' names and disk space. Whoever can open Docker's socket can become root, even through a read-only mount.
#
#   DOCKER_GID=$(stat -c %g /run/docker.sock) docker compose -f compose.yaml -f compose.docker-names.yaml up -d
services:
  workload-exporter:
    group_add: ["${DOCKER_GID:?set it to the group id of /run/docker.sock}"]
    volumes:
      - /run/docker.sock:/run/docker.sock:ro
      - /var/lib/docker:/var/lib/docker:ro # For the free space there. Its files stay closed to the exporter's user.
      - /var/lib/containerd:/var/lib/containerd:ro # The same for the layers, which Docker 29 keeps there.
