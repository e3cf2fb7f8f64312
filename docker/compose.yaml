# Throwaway servers on loopback, without passwords:
#   docker compose -f docker/compose.yaml up --detach --wait neo4j memgraph
services:
  neo4j:
    image: neo4j:5.26-community
    ports: ["127.0.0.1:7687:7687", "127.0.0.1:7474:7474"]
    environment:
      NEO4J_AUTH: none
      NEO4J_dbms_usage__report_enabled: "false"
    healthcheck:
      test: ["CMD", "cypher-shell", "RETURN 1"]
      interval: 5s
      retries: 30

  memgraph:
    image: memgraph/memgraph:${MEMGRAPH_VERSION:-3.12.0}
    ports: ["127.0.0.1:7688:7687"]
    command: ["--telemetry-enabled=false"]
    healthcheck:
      test: ["CMD-SHELL", "echo 'RETURN 1;' | mgconsole"]
      interval: 2s
      retries: 30
