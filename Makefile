export CGO_ENABLED = 0

# The race detector needs cgo and slows a build severalfold, so it is kept from the packages that link Temporal.
TEMPORAL = . ./activities ./workflows ./worker ./starter ./internal/cli ./internal/embedded ./internal/server ./e2e
ENGINE = $(filter-out $(shell go list $(TEMPORAL)),$(shell go list ./...))

.PHONY: build demo test lint bench

build:
	go build -o bin/tieout .

demo: build
	bin/tieout demo

test:
	CGO_ENABLED=1 go test -race $(ENGINE)
	go test $(TEMPORAL)

lint:
	golangci-lint run

bench: build
	go run ./bench $(ARGS)
