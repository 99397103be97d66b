# A whole cluster on one machine. Not run in CI. See docs/guides/cluster.md.
name: roost

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: roost
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?see docs/guides/cluster.md}

x-settings: &settings
  <<: *s3-keys
  ROOST_DATABASE_URL: postgresql://roost:${POSTGRES_PASSWORD:?see docs/guides/cluster.md}@postgres/roost
  ROOST_VALKEY_URL: redis://:${VALKEY_PASSWORD:?see docs/guides/cluster.md}@valkey:6379
  ROOST_BLOB_URL: s3://roost/blobs
  ROOST_VOLUME_DIR: /volumes
  ROOST_SECRET_KEY: ${ROOST_SECRET_KEY:?see docs/guides/cluster.md}
  ROOST_PUBLIC_URL: ${ROOST_PUBLIC_URL:-http://localhost:8700}
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  # Docker's own ranges. No node publishes a port, so requests come only through the proxy.
  FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16

x-node: &node
  build:
    context: .
    args:
      EXTRAS: aws,azure,cluster,google,otel
  environment: *settings
  volumes:
    - volumes:/volumes
  depends_on:
    postgres: { condition: service_healthy }
    valkey: { condition: service_started }
    s3: { condition: service_healthy }
  deploy:
    replicas: 2
  # ROOST_SHUTDOWN_GRACE_SECS, and then time to upload the sandboxes' archives.
  stop_grace_period: 2m
  restart: unless-stopped

services:
  api:
    <<: *node
    command: serve --role api

  worker:
    <<: *node
    command: serve --role worker

  proxy:
    image: nginx:1.28
    ports:
      - 127.0.0.1:8700:8700
    configs:
      - source: proxy
        target: /etc/nginx/conf.d/default.conf
    depends_on:
      api: { condition: service_healthy }
    restart: unless-stopped

  postgres:
    image: postgres:17
    # A node opens up to 18.
    command: postgres -c max_connections=300
    environment:
      POSTGRES_USER: roost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/guides/cluster.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that makes the database listens only on a socket.
      test: pg_isready --host 127.0.0.1 --username roost
      interval: 2s
      retries: 30
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?see docs/guides/cluster.md}"]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for keys, so the others stay on loopback. The first write makes the bucket.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0
      -volume.max=0 -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false
    environment: *s3-keys
    volumes:
      - s3:/data
    healthcheck:
      test: wget --quiet --output-document /dev/null http://127.0.0.1:8333/healthz
      interval: 2s
      retries: 60
    restart: unless-stopped

configs:
  proxy:
    content: |
      server {
          listen 8700;
          # A download link is a credential.
          access_log off;
          # Docker's DNS. With the name in a variable, nginx follows nodes as they come and go.
          resolver 127.0.0.11 valid=5s;
          set $$nodes api:8700;

          location / {
              proxy_pass http://$$nodes;
              proxy_http_version 1.1;
              proxy_set_header Host $$host;
              proxy_set_header X-Forwarded-For $$remote_addr;
              proxy_set_header X-Forwarded-Proto $$scheme;
              client_max_body_size 0;
              proxy_request_buffering off;
              proxy_buffering off;
              proxy_connect_timeout 2s;
              proxy_read_timeout 960s;
          }

          location = /metrics {
              return 404;
          }
      }

volumes:
  postgres:
  s3:
  volumes:
