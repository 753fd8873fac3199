# docker build -t workload_exporter .
# docker buildx build --platform linux/amd64,linux/arm64 -t workload_exporter .
#
# Go cross-compiles, so the build stage always runs on the builder's own architecture.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
ARG REVISION=unknown
WORKDIR /src
COPY . .
RUN stamp="-X github.com/prometheus/common/version" && \
    CGO_ENABLED=0 GOTOOLCHAIN=auto GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w $stamp.Version=$(cat VERSION) $stamp.Revision=$REVISION" -o /image/workload_exporter .
# For --demo.
RUN mkdir -m 1777 /image/tmp

FROM scratch
# For an OTLP endpoint behind https.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image /
# nobody, by number: the image has no passwd file, and Kubernetes can check only a number.
USER 65534:65534
EXPOSE 9753
ENTRYPOINT ["/workload_exporter"]
