# Needs POSTGRES_PASSWORD, in the environment or in a .env file. See docs/deploy.md.
name: rankboard

x-rankboard: &rankboard
  build: .
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://rankboard:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to random letters and digits}@postgres/rankboard
    REDIS_URL: redis://redis
    RANKBOARD_ALLOWED_HOSTS: ${RANKBOARD_ALLOWED_HOSTS:-}
    EMAIL_URL: ${EMAIL_URL:-}
    RANKBOARD_FROM_EMAIL: ${RANKBOARD_FROM_EMAIL:-}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *rankboard
    command: [rankboard, serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *rankboard
    command: [rankboard, worker]

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes"]
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rankboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to random letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rankboard]
      interval: 5s

volumes:
  data:
  redis:
  postgres:
