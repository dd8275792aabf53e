# A self-hosted GitHub runner for an AMD Instinct GPU. docs/runners.md shows how to build and register it.
# Replayed graphs have crashed under ROCm 7.1, and given wrong results under 7.2.0 to 7.2.3.
ARG BASE=rocm/pytorch:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0
FROM ${BASE}

# Older runners update themselves when they connect.
ARG RUNNER_VERSION=2.329.0

# What Triton's source build needs, for bisecting.
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential ca-certificates curl git procps python3-venv zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*

# The amdsmi that matches this ROCm. With ROCM_PATH, it and torch load one and the same copy of its library.
ENV ROCM_PATH=/opt/rocm
RUN python3 -m pip install --no-cache-dir "$ROCM_PATH/share/amd_smi" && python3 -c "import torch, amdsmi"

WORKDIR /opt/runner
RUN curl -fsSL "https://github.com/actions/runner/releases/download/v${RUNNER_VERSION}/actions-runner-linux-x64-${RUNNER_VERSION}.tar.gz" \
    | tar xz && ./bin/installdependencies.sh && useradd --create-home runner

COPY --chmod=755 admit-job.sh start.sh /opt/flopwatch/
ENV ACTIONS_RUNNER_HOOK_JOB_STARTED=/opt/flopwatch/admit-job.sh
USER runner
WORKDIR /home/runner
ENTRYPOINT ["/opt/flopwatch/start.sh"]
