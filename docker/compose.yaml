# PostgreSQL, both servers and the runner. See docs/guides/docker.md.
name: fbetacut

x-fbetacut: &fbetacut
  build: { context: .., dockerfile: docker/Dockerfile }
  init: true
  restart: unless-stopped

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]

  prefect:
    <<: *fbetacut
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      # Apart from the address, so that the password may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://postgres@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set PREFECT_PASSWORD}
      PREFECT_HOME: /data/prefect
      PREFECT_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /data/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/ready').raise_for_status()"]

  mlflow:
    <<: *fbetacut
    command: [mlflow, server, --host, 0.0.0.0, --port, "5000", --workers, "1", --app-name, basic-auth]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg://postgres@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /data/artifacts
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?set MLFLOW_PASSWORD, of 12 characters or more}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set MLFLOW_SECRET_KEY to any random text}
      # Any other Host header gets a 403, while the health check stays green.
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    volumes:
      - mlflow:/data
      - ./mlflow-auth.ini:/etc/mlflow-auth.ini:ro
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:5000/health').raise_for_status()"]

  runner:
    <<: *fbetacut
    command: [fbetacut, up, --config, "/jobs/${FBETACUT_JOB:-demo.yaml}"]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set PREFECT_PASSWORD}
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?set MLFLOW_PASSWORD, of 12 characters or more}
      # Links are for the browser, which knows the servers by other names.
      PREFECT_UI_URL: http://127.0.0.1:4200/v2
      FBETACUT_MLFLOW_UI_URL: http://127.0.0.1:5000
      FBETACUT_HOME: /data/home
      FBETACUT_WEBHOOK_URL: ${FBETACUT_WEBHOOK_URL:-}
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "8080"
    volumes:
      - runner:/data
      - ${FBETACUT_JOBS:-../conf}:/jobs
    # Time to end a run in flight and record that.
    stop_grace_period: 2m
    depends_on:
      prefect: { condition: service_healthy }
      mlflow: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8080/health').raise_for_status()"]

volumes:
  postgres:
  mlflow:
  runner:
