# docker build -t octo-code .
# docker run -d --restart unless-stopped --stop-timeout 90 --env-file secrets.env \
#   -v "$PWD/config.yaml:/etc/octo-code/config.yaml:ro" -v octo-code:/data \
#   --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
#   --security-opt systempaths=unconfined octo-code
#
# bubblewrap makes a user namespace and mounts a fresh /proc. Docker's defaults forbid both, which is what the
# three --security-opt lines lift. It needs no capability and no --privileged. Ubuntu 24.04 forbids them on the
# host too, which no container can lift: run `sysctl kernel.apparmor_restrict_unprivileged_userns=0` there, and keep
# it in /etc/sysctl.d. --stop-timeout is longer than limits.drain_seconds; Docker's own 10 s is not.
#
# The image holds Python, git and make. The bot installs the toolchains that your repos need into /data.
FROM node:22-bookworm-slim AS editor
WORKDIR /editor
COPY handlers/features/loops/editor .
RUN npm ci --omit=dev && npm run build

FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git make openssh-client tini \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/source
COPY --from=editor /editor/static /tmp/source/handlers/features/loops/editor/static
RUN pip install --no-cache-dir -c /tmp/source/constraints.txt /tmp/source && rm -rf /tmp/source

RUN useradd --create-home --uid 1000 octo && install -d -o octo -m 700 /data
USER octo
ENV OCTO_CODE_CONFIG=/etc/octo-code/config.yaml OCTO_CODE_DATA_DIR=/data
VOLUME /data

# For webhooks from outside, set `listen: {host: 0.0.0.0}` in the config and publish this port.
EXPOSE 8787
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8787, timeout=5); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "octo-code"]
CMD ["serve"]
