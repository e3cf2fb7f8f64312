# Copy to .github/workflows/, in a project that has graphfold among its dependencies.
name: Load test
on: [pull_request]
permissions:
  contents: read

jobs:
  bench:
    runs-on: ubuntu-latest
    services:
      neo4j:
        image: neo4j:5.26
        env:
          NEO4J_AUTH: none
          NEO4J_dbms_usage__report_enabled: "false"
        ports: ["127.0.0.1:7687:7687"]
        options: --health-cmd "cypher-shell 'RETURN 1'" --health-interval 5s --health-retries 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      # Or keep a bench.json that passed, and give it to --against.
      - run: npx graphfold bench --to bolt://127.0.0.1:7687 --people 100000 --rounds 5 --min-rate 30000 --json > bench.json
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: bench, path: bench.json }
