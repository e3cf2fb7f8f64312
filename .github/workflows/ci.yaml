name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: 20, java: 17, neo4j: lts, memgraph: 3.6.2 }
          - { node: 24, java: 21, neo4j: current, memgraph: 3.12.0 }
    env:
      NEO4J_RELEASE: ${{ matrix.neo4j }}
      MEMGRAPH_VERSION: ${{ matrix.memgraph }}
      MEMGRAPH_URI: bolt://127.0.0.1:7688
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: "${{ matrix.node }}" }
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: "${{ matrix.java }}" }
      - run: docker compose -f docker/compose.yaml up --detach --wait memgraph
      - run: .ci/run

  benchmark:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: 21 }
      - run: npm ci
      - run: npm run bench -- --people 50000 --against bench/saved.json
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: benchmark, path: .cache/bench, include-hidden-files: true }
