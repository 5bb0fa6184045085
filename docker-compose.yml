# Set POSTGRES_PASSWORD and VOXSEEK_API_KEY, for instance in .env, then:
#   docker compose up --detach --scale worker=4
# To index a folder of this machine on a schedule, also set VOXSEEK_FOLDER=/its/path.
name: voxseek

x-voxseek: &voxseek
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - data:/data
    # Read-only, and at the same path in every container. By default it is an empty volume.
    - ${VOXSEEK_FOLDER:-archive}:/archive:ro
  depends_on:
    database:
      condition: service_healthy

x-settings: &settings
  VOXSEEK_DATABASE: postgresql://voxseek@database:5432/voxseek
  # Kept out of the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a secret of your own}
  VOXSEEK_NEURAL: ${VOXSEEK_NEURAL:-auto}
  VOXSEEK_SEGMENTATION: ${VOXSEEK_SEGMENTATION:-auto}
  # Without a value, each is passed on only if it is set. boto3 does not take an empty one for unset.
  VOXSEEK_UPLOADS:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_ENDPOINT_URL:
  AWS_DEFAULT_REGION:
  AWS_MAX_ATTEMPTS:

services:
  api:
    <<: *voxseek
    command: ["serve", "--workers", "0"]
    environment:
      <<: *settings
      VOXSEEK_API_KEY: ${VOXSEEK_API_KEY:?set VOXSEEK_API_KEY to a secret of 16 characters or more}
      VOXSEEK_AUTO_INDEX: ${VOXSEEK_AUTO_INDEX:-${VOXSEEK_FOLDER:+/archive}}
      VOXSEEK_AUTO_INDEX_SCHEDULE: ${VOXSEEK_AUTO_INDEX_SCHEDULE:-10m}
      TZ: ${TZ:-UTC}
    ports:
      - "${VOXSEEK_PUBLISH:-127.0.0.1:8000}:8000"

  worker:
    <<: *voxseek
    command: ["worker", "--workers", "1"]
    environment:
      <<: *settings
      VOXSEEK_WEBHOOK: ${VOXSEEK_WEBHOOK:-}
      VOXSEEK_WEBHOOK_SECRET: ${VOXSEEK_WEBHOOK_SECRET:-}
    healthcheck:
      disable: true

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: voxseek
      POSTGRES_DB: voxseek
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a secret of your own}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that initialises the database listens on its socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "voxseek"]
      interval: 2s
      retries: 30

volumes:
  archive:
  data:
  database:
