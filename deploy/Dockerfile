# From the root of a clone: docker build -f deploy/Dockerfile -t countersign .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/countersign-dev/countersign/server/cli.version=$VERSION" -o /out/countersign . \
    && mkdir /out/data

# This image has root certificates and time zones, and no shell. An MCP server that is started
# by `command` needs an image of your own, with its runtime.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/countersign /usr/local/bin/countersign
COPY --from=build --chown=65532:65532 /out/data /data
# A file mounted at /etc/countersign/countersign.yaml is found without a flag.
WORKDIR /etc/countersign
ENV COUNTERSIGN_DATA=/data COUNTERSIGN_ADDR=0.0.0.0:8080 COUNTERSIGN_LOG_FORMAT=json
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/countersign"]
