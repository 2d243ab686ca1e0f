# A master, its workers and a client. The token comes from SVMFLEET_TOKEN. See docs/deploy.md.
name: svmfleet

x-svmfleet: &svmfleet
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    SVMFLEET_TOKEN: ${SVMFLEET_TOKEN:?set SVMFLEET_TOKEN to 20 or more random characters}
    SVMFLEET_MASTER: master:5757

services:
  master:
    <<: *svmfleet
    command: [master, --bind, "0.0.0.0:5757", --state, /state]
    ports: ["5757:5757"]
    volumes: ["state:/state"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, svmfleet, workers, --master, "127.0.0.1:5757"]
      interval: 10s
      timeout: 8s
      start_period: 20s

  worker:
    <<: *svmfleet
    command: [worker, "master:5757", --threads, "${WORKER_THREADS:-1}", --memory, "${WORKER_MEMORY:-2G}"]
    volumes: ["cache:/cache"]
    restart: unless-stopped
    depends_on:
      master: {condition: service_healthy}

  client:
    <<: *svmfleet
    profiles: [client]
    command: [jobs]
    volumes: ["${WORK_FOLDER:-..}:/work"]
    depends_on:
      master: {condition: service_healthy}

volumes:
  state:
  cache:
