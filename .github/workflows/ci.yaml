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
          - { node: 20, java: 17, neo4j: lts }
          - { node: 24, java: 21, neo4j: current }
    env:
      NEO4J_RELEASE: ${{ matrix.neo4j }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: "${{ matrix.node }}" }
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: "${{ matrix.java }}" }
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
