# The .deb. deploy/release sets the variables, and runs nfpm from the repository's root.
name: larder
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: Larder <packages@larder.example>
license: Apache-2.0
description: |-
  content-addressed artifact cache for GitOps
  Larder downloads each artifact once, refuses bytes that hash otherwise,
  and keeps serving the right ones after the vendor's URL changes or dies.
depends: [ca-certificates, passwd]
deb:
  compression: zstd
contents:
  - src: ${PROGRAM}
    dst: /usr/bin/larder
    expand: true
    file_info: {mode: 0755}
  - src: deploy/systemd/larder.service
    dst: /usr/lib/systemd/system/larder.service
    file_info: {mode: 0644}
  - src: deploy/systemd/larder.env
    dst: /etc/larder/larder.env
    type: config|noreplace
    file_info: {mode: 0600} # It holds secrets, and systemd reads it as root.
  - src: LICENSE
    dst: /usr/share/doc/larder/copyright
    file_info: {mode: 0644}
scripts:
  postinstall: deploy/package/postinst
  preremove: deploy/package/prerm
  postremove: deploy/package/postrm
