# From the top of the repository: docker build -f deploy/Dockerfile -t scalegate:0.1.0 .
# Debian and not Alpine, since the CEL library has no wheel for musl.
FROM python:3.12-slim AS build
# durable-rules is built from source.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY pyproject.toml README.md LICENSE /source/
COPY engine /source/engine
COPY schemas /source/schemas
COPY policies /source/policies
RUN python -m venv /opt/scalegate && /opt/scalegate/bin/pip install --no-cache-dir '/source[server]'

FROM python:3.12-slim
COPY --from=build /opt/scalegate /opt/scalegate
ENV PATH=/opt/scalegate/bin:$PATH
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["scalegate"]
