# Run with: go tool -modfile=tools/go.mod task NAME
version: "3"

vars:
  TEMPL: go tool -modfile=tools/go.mod templ
  LINT: go tool -modfile={{.ROOT_DIR}}/tools/lint/go.mod golangci-lint
  # Runs a command from the top folder, with a scratch PostgreSQL server's URL in POSTGRES.
  WITH_POSTGRES: go -C bench run ./postgres -in ..

tasks:
  default:
    cmd: go tool -modfile=tools/go.mod task --list
    silent: true

  build:
    desc: Build dist/countersign
    run: once
    env: {CGO_ENABLED: "0"}
    cmd: go build -o dist/countersign .

  generate:
    desc: Rebuild the committed templ code and browser assets (needs Node)
    deps: [packages]
    cmds:
      - "{{.TEMPL}} generate -log-level warn"
      - npm --prefix web run --silent build

  packages:
    internal: true
    run: once
    dir: web
    cmd: npm ci --no-audit --no-fund
    sources: [package-lock.json]
    generates: [node_modules/.package-lock.json]

  test:
    desc: Run the Go tests (needs Go alone)
    cmd: go test ./...

  test:postgres:
    desc: Run the Go tests that also cover PostgreSQL, on a scratch server
    cmd: "{{.WITH_POSTGRES}} go test ./orchestrator ./orchestrator/store/... ./orchestrator/tool/sqltool ./server/..."

  test:mcp:
    desc: Run the MCP tests against the reference servers from npm
    env: {MCP_SERVERS: "{{.ROOT_DIR}}/dist/mcp/node_modules/.bin"}
    cmds:
      - npm install --prefix dist/mcp --no-audit --no-fund @modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-everything@2026.8.31
      - go test ./orchestrator/tool/mcp

  test:browser:
    desc: Run the browser tests (needs Node and Chromium)
    deps: [packages, build]
    dir: web
    env: {COUNTERSIGN: "{{.ROOT_DIR}}/dist/countersign"}
    cmd: npx playwright test {{.CLI_ARGS}}

  test:model:
    desc: Drive the demo through a real local model (needs llama-server)
    env: {TEST_MODEL: local}
    cmd: go test ./examples/local -run TestModel -v -count=1 -timeout 60m

  local:
    desc: Serve the demo with a local model (needs llama-server)
    cmd: go run ./examples/local {{.CLI_ARGS}}

  lint:
    desc: Run golangci-lint, Biome and tsc
    deps: [packages]
    cmds:
      - "{{.LINT}} run ./..."
      - "cd bench && go vet ./... && $(go -C .. tool -n -modfile=tools/lint/go.mod golangci-lint) run ./..."
      - "cd bench/peers/eino && $(go -C ../../.. tool -n -modfile=tools/lint/go.mod golangci-lint) run ./..."
      - npm --prefix web run --silent check

  release:
    desc: Build static binaries and archives for Linux, macOS and Windows in dist/
    cmd: go run ./deploy/release {{.CLI_ARGS}}

  postgres:
    desc: Serve a scratch PostgreSQL until interrupted
    cmd: go -C bench run ./postgres -addr 127.0.0.1:5433

  chaos:
    desc: Break things under load and judge by what the tools received (Linux, PostgreSQL)
    deps: [build]
    cmd: go -C bench run ./chaos -countersign {{.ROOT_DIR}}/dist/countersign {{.CLI_ARGS}}

  bench:page:
    desc: Time the chat page's first load and typing in Chromium, on a slowed processor
    deps: [packages, build]
    dir: web
    env: {COUNTERSIGN: "{{.ROOT_DIR}}/dist/countersign"}
    cmd: npx playwright test --config playwright.bench.ts

  bench:
    desc: Compare with the peers (Linux, two processors, Node 22.18 or newer)
    deps: [build]
    cmds:
      - go -C bench/peers/eino build -o {{.ROOT_DIR}}/dist/eino .
      - go -C bench build -o {{.ROOT_DIR}}/dist/compare ./compare
      - npm install --prefix bench/peers/node --no-package-lock --no-audit --no-fund
      - >-
        taskset -c 1 dist/compare -countersign dist/countersign {{.CLI_ARGS}} eino=dist/eino
        'agents=node bench/peers/node/agents.ts' 'aisdk=node bench/peers/node/aisdk.ts' 'langgraph=node bench/peers/node/langgraph.ts'
