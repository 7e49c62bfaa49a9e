# docker compose up                      the service on port 8000, and its Redis
# docker compose --profile replicas up   also three more replicas, behind a proxy on port 8080
# docker compose --profile consume up    also a consumer of the Redis Stream "events"

x-service: &service
  build: .
  environment:
    POCKETRON_STORE: redis://redis:6379
    # With no keys it answers to these names, besides localhost and 127.0.0.1.
    POCKETRON_OPEN_HOSTS: pocketron,replica,proxy,${POCKETRON_OPEN_HOSTS:-}
    POCKETRON_ADMIN_KEYS: ${POCKETRON_ADMIN_KEYS:-}
    POCKETRON_LEARN_KEYS: ${POCKETRON_LEARN_KEYS:-}
    POCKETRON_READ_KEYS: ${POCKETRON_READ_KEYS:-}
    POCKETRON_PREDICT_KEYS: ${POCKETRON_PREDICT_KEYS:-}
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s # time to drain and save snapshots

services:
  pocketron:
    <<: *service
    ports:
      - 127.0.0.1:8000:8000

  redis:
    image: redis:7-alpine
    # Each write is on disk before it is acknowledged, and nothing is ever evicted.
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes:
      - redis-data:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 5m # a large file takes a while to load
    restart: unless-stopped

  replica:
    <<: *service
    profiles: [replicas]
    deploy:
      replicas: 3

  proxy:
    image: nginx:stable-alpine
    profiles: [replicas]
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      replica:
        condition: service_healthy
    restart: unless-stopped

  consumer:
    build: .
    profiles: [consume]
    entrypoint: [pocketron, consume]
    command:
      - ${CONSUME_MODEL:-events}
      - ${CONSUME_SOURCE:-redis://redis:6379}
      - --stream=${CONSUME_STREAM:-events}
      - --label=${CONSUME_LABEL:-label}
    environment:
      POCKETRON_URL: http://pocketron:8000
      POCKETRON_API_KEY: ${POCKETRON_API_KEY:-}
    healthcheck:
      disable: true # the image's check is for a server
    depends_on:
      pocketron:
        condition: service_healthy
    restart: unless-stopped

volumes:
  redis-data:
