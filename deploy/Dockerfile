# From the repository's root: docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.3 -t larder .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/larder \
    -ldflags="-s -w -X github.com/larder-cache/larder/internal/version.stamped=$VERSION" ./cmd/larder \
    && mkdir /out/data

# Busybox brings wget for the health check, and is static like Larder.
FROM busybox:1.37-musl
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/larder /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV LARDER_DATA=/data LARDER_LISTEN=0.0.0.0:8256
VOLUME /data
EXPOSE 8256
HEALTHCHECK --interval=10s --timeout=5s CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8256/readyz"]
ENTRYPOINT ["larder"]
CMD ["serve"]
