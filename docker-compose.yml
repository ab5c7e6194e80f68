# Settings go in a file named .env beside this one. See docs/operating.md.
name: apter

x-apter: &apter
  image: apter-workbench
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  env_file: [{path: .env, required: false}]
  environment:
    APTER_SECRET_KEY_FILE: /secrets/secret_key
    DATABASE_URL_FILE: /secrets/database_url
    REDIS_URL_FILE: /secrets/redis_url
    APTER_INTERNAL_URL: http://site:8000
  volumes: [secrets:/secrets:ro, data:/data]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *apter
  image: apter-workbench-local
  build: {context: ., args: {EXTRAS: "local,files,s3"}}
  volumes: [secrets:/secrets:ro, data:/data, models:/models]
  healthcheck:
    test: [CMD, apter, worker, --check]
    interval: 60s
    timeout: 30s
    start_period: 30s

x-after-secrets: &after-secrets
  secrets: {condition: service_completed_successfully}

services:
  secrets:
    image: apter-workbench
    build: .
    command: [apter, secrets, /secrets]
    volumes: [secrets:/secrets]

  database:
    image: postgres:17
    restart: unless-stopped
    shm_size: 512mb
    environment:
      POSTGRES_USER: apter
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes: [secrets:/secrets:ro, database:/var/lib/postgresql/data]
    depends_on: *after-secrets
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, apter]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, /secrets/redis.conf]
    volumes: [secrets:/secrets:ro]
    depends_on: *after-secrets
    healthcheck:
      test: [CMD-SHELL, 'REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli ping | grep -q PONG']
      interval: 5s
      retries: 20

  migrate:
    <<: *apter
    restart: "no"
    command: [apter, migrate]
    depends_on:
      database: {condition: service_healthy}

  site:
    <<: *apter
    command: [apter, serve, --host, 0.0.0.0, --port, "8000", --processes, "4"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *worker
    command: [apter, worker, --queues, "${APTER_WORKER_QUEUES:-default,models,gpu}"]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [apter, worker, --queues, "models,gpu"]
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  secrets:
  database:
  data:
  models:
