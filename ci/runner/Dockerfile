# A self-hosted GitHub runner for an AMD Instinct GPU. docs/runners.md shows how to build and register it.
ARG BASE=rocm/pytorch:latest
FROM ${BASE}

# Older runners update themselves when they connect.
ARG RUNNER_VERSION=2.329.0

# What Triton's source build needs, for bisecting.
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential ca-certificates curl git procps python3-venv zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/runner
RUN curl -fsSL "https://github.com/actions/runner/releases/download/v${RUNNER_VERSION}/actions-runner-linux-x64-${RUNNER_VERSION}.tar.gz" \
    | tar xz && ./bin/installdependencies.sh && useradd --create-home runner

COPY --chmod=755 admit-job.sh start.sh /opt/flopwatch/
ENV ACTIONS_RUNNER_HOOK_JOB_STARTED=/opt/flopwatch/admit-job.sh
USER runner
WORKDIR /home/runner
ENTRYPOINT ["/opt/flopwatch/start.sh"]
