# Larder on Postgres and MinIO, at http://127.0.0.1:8256:
#
#   export LARDER_ADMIN_TOKEN=$(openssl rand -hex 32)
#   docker compose up --wait
#
# Postgres and MinIO publish no port. Their passwords have defaults; to change
# them, set POSTGRES_PASSWORD and MINIO_PASSWORD before the first start.
name: larder

services:
  larder:
    build:
      context: .
      dockerfile: deploy/Dockerfile # holds the health check
    environment:
      LARDER_ADMIN_TOKEN: ${LARDER_ADMIN_TOKEN:?set it to a long random string}
      LARDER_DATABASE: postgres://larder@postgres/larder?sslmode=disable
      LARDER_STORAGE: minio://minio:9000/larder?tls=false
      PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:-larder-postgres}
      AWS_ACCESS_KEY_ID: larder
      AWS_SECRET_ACCESS_KEY: &minio-password ${MINIO_PASSWORD:-larder-minio}
    ports:
      - 127.0.0.1:8256:8256
    volumes:
      - larder:/data
    depends_on:
      postgres:
        condition: service_healthy
      bucket:
        condition: service_completed_successfully
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: larder
      POSTGRES_PASSWORD: *postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's set-up server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=larder]
      interval: 2s
      retries: 30
    restart: unless-stopped

  minio:
    image: &minio-image minio/minio:RELEASE.2025-09-07T16-13-09Z
    command: [server, /data]
    environment: &minio-environment
      MINIO_ROOT_USER: larder
      MINIO_ROOT_PASSWORD: *minio-password
    volumes:
      - minio:/data
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30
    restart: unless-stopped

  bucket:
    image: *minio-image
    entrypoint:
      - sh
      - -ec
      - |
        mc alias set store http://minio:9000 "$$MINIO_ROOT_USER" "$$MINIO_ROOT_PASSWORD"
        mc mb --ignore-existing store/larder
    environment: *minio-environment
    depends_on:
      minio:
        condition: service_healthy

volumes:
  larder:
  postgres:
  minio:
