# This image has not been built or run by the project, which has no container engine to test on.
#
#   docker build -f deploy/Dockerfile -t weir .
#
# It contains no PostgreSQL, so set WEIR_DATABASE_URL. The Helm chart also runs its sh, cp, sed and curl.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /weir ./cmd/weir

FROM debian:stable-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/*
COPY --from=build /weir /usr/local/bin/weir
# Kubernetes can enforce runAsNonRoot only for a numeric user.
USER 65534:65534
EXPOSE 8080
ENTRYPOINT ["weir"]
CMD ["serve", "--listen", ":8080", "--log-format", "json"]
