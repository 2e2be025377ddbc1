# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.12-slim AS wheel
RUN pip install --no-cache-dir build
COPY . /source
RUN python -m build --outdir /dist /source

FROM python:3.12-slim
# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=wheel /dist/*.whl /source/constraints.txt /install/
RUN pip install --no-cache-dir --constraint /install/constraints.txt "$(ls /install/*.whl)[all]"

RUN useradd --uid 10001 --home-dir /data --create-home fbetacut
USER 10001
WORKDIR /data
ENV DO_NOT_TRACK=1 MLFLOW_DISABLE_TELEMETRY=true PREFECT_SERVER_ANALYTICS_ENABLED=false
CMD ["fbetacut", "--help"]
