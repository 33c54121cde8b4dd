# Two replicas that share their rules, behind one port, with Prometheus. See docs/deployment.md.
name: relground

x-replica: &replica
  build: { context: .., target: cpu }
  environment:
    RELGROUND_RULES_DB: postgresql://relground@postgres/relground
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    RELGROUND_API_KEY: ${RELGROUND_API_KEY:?set it to the key that may change rules}
    RELGROUND_READ_KEY: ${RELGROUND_READ_KEY:-}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  cpus: 2
  mem_limit: 4g
  stop_grace_period: 3m
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }

services:
  replica-1: *replica
  replica-2: *replica

  balancer:
    image: haproxy:3.0-alpine
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: relground
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    volumes: ["rules:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, relground]
      interval: 2s
      retries: 30
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./monitoring:/etc/prometheus:ro", "metrics:/prometheus"]
    restart: unless-stopped

volumes:
  rules:
  metrics:
