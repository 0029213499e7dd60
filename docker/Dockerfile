# From the root of the repository: docker build -f docker/Dockerfile -t spoor .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o bin/spoor ./cmd/spoor

# A shell and curl, because the health checks of existing deployments call them.
FROM alpine:3.22
# Alpine keeps only the latest version of a package, so a pinned one would vanish.
# hadolint ignore=DL3018
RUN apk add --no-cache curl tzdata && adduser -D -H -u 1001 spoor
COPY --from=build /src/bin/spoor /usr/local/bin/spoor
USER 1001:1001
EXPOSE 8083
# 401 is a worker that serves, and wants a login.
HEALTHCHECK --interval=5s --start-period=1m CMD ["sh", "-c", "curl -so /dev/null -w '%{http_code}' http://127.0.0.1:${REST_PORT:-${CONNECT_REST_PORT:-8083}}/health | grep -qE '200|401'"]
ENTRYPOINT ["spoor"]
CMD ["run"]
