# A self-hosted GitHub runner for an AMD Instinct GPU. docs/how-to/runners.md shows how to build and register it.
# Replayed graphs have crashed under ROCm 7.1, and given wrong results under 7.2.0 to 7.2.3.
ARG BASE=rocm/pytorch:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0
FROM ${BASE}

# What Triton's source build needs, for bisecting.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
    build-essential ca-certificates ccache clang curl git lld procps python3-dev python3-venv zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*

# The amdsmi that matches this ROCm. With ROCM_PATH, it and torch load one and the same copy of its library.
ENV ROCM_PATH=/opt/rocm
RUN python3 -m pip install --no-cache-dir "$ROCM_PATH/share/amd_smi" && python3 -c "import torch, amdsmi"

# By default the newest. start.sh fetches any later one, since GitHub soon refuses an old runner.
ARG RUNNER_VERSION=
COPY --chmod=755 admit-job.sh release.sh start.sh /opt/flopwatch/
WORKDIR /opt/flopwatch
RUN version=${RUNNER_VERSION:-$(./release.sh)} && echo "$version" >runner.version && ./release.sh "$version" >runner.tar.gz \
    && mkdir /tmp/runner && tar xzf runner.tar.gz -C /tmp/runner && /tmp/runner/bin/installdependencies.sh \
    && rm -rf /tmp/runner /var/lib/apt/lists/* && useradd --create-home runner

ENV ACTIONS_RUNNER_HOOK_JOB_STARTED=/opt/flopwatch/admit-job.sh
# Without it, the runner's own script does not pass SIGTERM on, and the runner is killed before it can sign off.
ENV RUNNER_MANUALLY_TRAP_SIG=1
USER runner
WORKDIR /home/runner
ENTRYPOINT ["/opt/flopwatch/start.sh"]
