# Trains a Linux build of a game on a machine with no screen. docs/clusters.md shows how to use it.
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}

# A virtual screen with software OpenGL, for agents that have cameras.
RUN apt-get update \
    && apt-get install -y --no-install-recommends xvfb libgl1 libgl1-mesa-dri \
    && rm -rf /var/lib/apt/lists/*

# PyTorch has a layer of its own, since it is large. For a GPU, build with TORCH=torch.
ARG TORCH="torch --index-url https://download.pytorch.org/whl/cpu"
ENV PATH=/opt/rollick/bin:$PATH
RUN python3 -m venv /opt/rollick && pip install --no-cache-dir ${TORCH}

ARG EXTRAS=""
COPY . /usr/src/rollick
RUN pip install --no-cache-dir "/usr/src/rollick${EXTRAS:+[$EXTRAS]}"

# HOME and USER let it run under any --user.
ENV DISPLAY=:99 HOME=/tmp USER=rollick
WORKDIR /project

# With `exec`, the signal of `docker stop` reaches Rollick, which saves. `xvfb-run` would swallow it.
ENTRYPOINT ["sh", "-c", "rm -f /tmp/.X99-lock; setsid Xvfb :99 -screen 0 640x480x24 -nolisten tcp 2>/dev/null & exec rollick \"$@\"", "rollick"]
CMD ["--help"]
