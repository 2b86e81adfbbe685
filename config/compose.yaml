# PostgreSQL, a Ray head with a worker on each core, and an API node. docs/cluster.md says how to start it.
name: unmask

# It names no image, so each service gets a tag of its own, and the two builds share their layers.
x-unmask: &unmask
  build:
    context: ..
    dockerfile: config/Dockerfile
  init: true
  restart: unless-stopped
  shm_size: 512m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  database:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: unmask
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?make one with openssl rand -hex 32}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, unmask]
      interval: 2s
      retries: 30

  workers:
    <<: *unmask
    command: [sh, -c, 'exec unmask node --node-address "$$(hostname -i)"']
    environment:
      UNMASK_CLUSTER_TOKEN: ${CLUSTER_TOKEN:?make one with openssl rand -hex 32}
      UNMASK_MEDIA_PORTS: 40000-40199
      UNMASK_PUBLIC_ADDRESS: ${ADDRESS:-127.0.0.1}
    ports: ["${ADDRESS:-127.0.0.1}:40000-40199:40000-40199/udp"]
    volumes: ["home:/home/unmask"]

  api:
    <<: *unmask
    command: [unmask, serve, --cluster, "workers:6379"]
    environment:
      UNMASK_CLUSTER_TOKEN: ${CLUSTER_TOKEN:?make one with openssl rand -hex 32}
      UNMASK_DATABASE_URL: postgresql://unmask:${DATABASE_PASSWORD}@database/unmask?sslmode=disable
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["journal:/var/lib/unmask", "home:/home/unmask"]
    depends_on:
      database: {condition: service_healthy}
      workers: {condition: service_started}

volumes:
  database:
  home: # the downloaded models, and alerts that the database could not take
  journal:
