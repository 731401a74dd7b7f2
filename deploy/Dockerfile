# Build from the root of a checkout: docker build -f deploy/Dockerfile -t nightcheck .
FROM python:3.13-slim AS build
RUN pip install --no-cache-dir "uv==0.13.15"
WORKDIR /src
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/nightcheck uv sync --frozen --no-dev --no-editable --compile-bytecode

FROM python:3.13-slim
# Fixtures and skills need git.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 nightcheck \
    && install --directory --owner nightcheck --group nightcheck /data
COPY --from=build /opt/nightcheck /opt/nightcheck
ENV PATH="/opt/nightcheck/bin:$PATH" \
    NIGHTCHECK_HOME=/data \
    PYTHONUNBUFFERED=1
USER 1000
VOLUME /data
WORKDIR /project
ENTRYPOINT ["nightcheck"]
CMD ["--help"]
