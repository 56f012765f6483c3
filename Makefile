export CGO_ENABLED = 0

# The race detector needs cgo and slows code severalfold, so it is kept from the packages that link Temporal, and from
# the long tests of single formats. The engine's own tests read CSV, Parquet and PostgreSQL under it.
TEMPORAL = . ./activities ./workflows ./worker ./starter ./internal/cli ./internal/embedded ./internal/server ./e2e
FORMATS = $(addprefix ./internal/source/,csv json lines list mysql parquet postgres sqlite xlsx xml)
ENGINE = $(filter-out $(shell go list $(TEMPORAL) $(FORMATS)),$(shell go list ./...))
SCRIPTS = $(wildcard internal/report/page/*.js)

.PHONY: build demo test lint bench

build:
	go build -o bin/tieout .

demo: build
	bin/tieout demo

test:
	CGO_ENABLED=1 go test -race $(ENGINE)
	go test -timeout 20m $(TEMPORAL) $(FORMATS)

lint:
	golangci-lint run
	npx -y -p typescript@5 tsc --allowJs --checkJs --noEmit --strict --target es2022 $(SCRIPTS)
	npx -y eslint@9 --no-config-lookup --global document,addEventListener \
		--rule '{"no-undef": 2, "no-unused-vars": 2, "eqeqeq": 2, "no-eval": 2, "prefer-const": 2}' $(SCRIPTS)

bench: build
	go run ./bench $(ARGS)
