# From the checkout's root: docker build -f deploy/Dockerfile -t ultracker .
FROM python:3.14-slim

ENV DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false ULTRACKER_STORE=/store

# Triton builds its launcher with these.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -r /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[dask]" \
    && useradd --create-home ultracker \
    && install -d -o ultracker /store

USER ultracker
WORKDIR /home/ultracker
CMD ["ultracker", "--help"]
