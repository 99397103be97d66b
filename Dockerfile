# Not built or run in CI. See docs/guides/deployment.md.
FROM python:3.13-slim-bookworm AS build
ARG EXTRAS=aws,azure,google,otel,postgres
COPY . /source
# The build fetches its own Node, for the console.
RUN python -m venv /opt/roost \
    && /opt/roost/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[$EXTRAS]"

FROM python:3.13-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap fonts-noto-cjk tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home roost \
    && install --directory --owner roost --group roost --mode 700 /data /volumes
COPY --from=build /opt/roost /opt/roost
ENV PATH=/opt/roost/bin:$PATH ROOST_DATA=/data ROOST_HOST=0.0.0.0 ROOST_PORT=8700 ROOST_LOG_FORMAT=json
USER 10001
WORKDIR /home/roost
VOLUME /data
EXPOSE 8700
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, os; \
roost = http.client.HTTPConnection('127.0.0.1', int(os.environ['ROOST_PORT']), timeout=5); \
roost.request('GET', '/healthz'); assert roost.getresponse().status == 200"]
# tini reaps what local MCP servers leave behind.
ENTRYPOINT ["tini", "--", "roost"]
CMD ["serve"]
