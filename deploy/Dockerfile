# From the top of the repository: docker build -f deploy/Dockerfile -t tieout .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /tieout .

# Root certificates, /tmp and a user; no shell. Time zones are in the binary.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /tieout /usr/local/bin/tieout
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/tieout"]
CMD ["worker"]
