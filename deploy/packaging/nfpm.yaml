# deploy/packaging/build runs nfpm in the directory that the tarball is made from.
name: workload-exporter
arch: ${ARCH}
version: ${VERSION}
section: net
maintainer: The workload_exporter developers
homepage: https://github.com/workloadexporter/workload_exporter
description: |-
  Prometheus exporter for containers, systemd units and virtual machines
  It reads cgroup v2 and reports what every workload on the node uses.

contents:
  - src: workload_exporter
    dst: /usr/bin/workload_exporter
  - src: deploy/systemd/workload_exporter.service
    dst: /usr/lib/systemd/system/workload_exporter.service
  - src: deploy/systemd/workload_exporter.sysusers
    dst: /usr/lib/sysusers.d/workload_exporter.conf
  # It may hold the OTLP endpoint's credentials. systemd reads it as root.
  - src: deploy/systemd/workload_exporter.default
    dst: /etc/default/workload_exporter
    type: config|noreplace
    file_info: {mode: 0600}
  - src: man/workload_exporter.1.gz
    dst: /usr/share/man/man1/workload_exporter.1.gz
  - src: completion/workload_exporter.bash
    dst: /usr/share/bash-completion/completions/workload_exporter
  - src: completion/_workload_exporter
    dst: /usr/share/zsh/vendor-completions/_workload_exporter
    packager: deb
  - src: completion/_workload_exporter
    dst: /usr/share/zsh/site-functions/_workload_exporter
    packager: rpm
  - src: deploy
    dst: /usr/share/workload_exporter
    type: tree
  - src: docs
    dst: /usr/share/doc/workload-exporter
    type: tree

overrides:
  deb:
    scripts:
      postinstall: ../packaging/deb/postinst
      preremove: ../packaging/deb/prerm
      postremove: ../packaging/deb/postrm
  rpm:
    scripts:
      postinstall: ../packaging/rpm/post
      preremove: ../packaging/rpm/preun
      postremove: ../packaging/rpm/postun
