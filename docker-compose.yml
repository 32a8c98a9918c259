# docker compose up                                  a relay on :8090, and the demo gateway
# docker compose --profile cluster up node-1 node-2  two nodes on :8091 and :8092, with PostgreSQL
#
# The cluster needs PARLEY_MASTER_KEY (openssl rand -base64 32) and POSTGRES_PASSWORD
# (openssl rand -hex 16), in the environment or in a file named .env.

x-parley: &parley
  build: .
  restart: unless-stopped
  stop_grace_period: 30s

x-node: &node
  <<: *parley
  profiles: [cluster]
  command: [serve]
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    PARLEY_DATABASE_URL: postgres://parley:${POSTGRES_PASSWORD:-}@postgres/parley
    PARLEY_MASTER_KEY: ${PARLEY_MASTER_KEY:-}
    PARLEY_PUBLIC_URL: ${PARLEY_PUBLIC_URL:-http://127.0.0.1:8091} # the same on every node

services:
  relay:
    <<: *parley
    command: [serve, --public-url, "http://127.0.0.1:8090", --allow-net, 127.0.0.0/8]
    ports: ["127.0.0.1:8090:8090"]
    volumes: [parley-data:/data]

  # It shares the relay's loopback. Register it with --agent-card-url http://127.0.0.1:18800,
  # then give it its id: GATEWAY_AGENT_ID=... docker compose up -d gateway
  gateway:
    <<: *parley
    entrypoint: [hermes-openclaw-demo]
    command: [gateway, --listen, "127.0.0.1:18800", --relay, "http://127.0.0.1:8090", "--agent-id=${GATEWAY_AGENT_ID:-}"]
    network_mode: service:relay

  node-1:
    <<: *node
    ports: ["127.0.0.1:8091:8090"]

  node-2:
    <<: *node
    ports: ["127.0.0.1:8092:8090"]

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: parley
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=parley]
      interval: 2s
      retries: 30
    volumes: [postgres-data:/var/lib/postgresql/data]

volumes:
  parley-data:
  postgres-data:
