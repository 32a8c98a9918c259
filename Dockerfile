FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X github.com/parley-relay/parley/internal/buildinfo.stamped=$VERSION" \
    -o /out/ ./cmd/parley ./examples/hermes-openclaw-demo && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
COPY --from=build --chown=nonroot:nonroot /data /data
ENV PARLEY_LISTEN=0.0.0.0:8090 PARLEY_DATA=/data
VOLUME /data
EXPOSE 8090
ENTRYPOINT ["parley"]
CMD ["serve"]
