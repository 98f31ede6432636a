# docs/service.md has the steps.
name: streamrec
services:
  streamrec:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    environment:
      TZ: ${TZ:?Set TZ to your time zone, such as Europe/Berlin}
    ports:
      # Remove "127.0.0.1:" to allow other devices.
      - "127.0.0.1:8620:8620"
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s
volumes:
  data:
