# The least that installs: one replica, on SQLite and a volume.
image: {repository: registry.example/larder, tag: v1.2.3}
adminToken: {name: larder}
