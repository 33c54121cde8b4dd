# docker build -t relground .                      for a CPU
# docker build -t relground:gpu --target gpu .     for an NVIDIA GPU
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS cpu-packages
RUN python3 -m venv /opt/relground
COPY pyproject.toml README.md /source/
COPY service /source/service
COPY training /source/training
COPY models /source/models
# Byte code stays, since a read-only file system would compile it again on each start.
RUN /opt/relground/bin/pip install --no-cache-dir /source \
    && rm -r /opt/relground/lib/python*/site-packages/relground_training

FROM cpu-packages AS gpu-packages
# The two wheels of ONNX Runtime overwrite each other. The extras bring CUDA and cuDNN.
RUN /opt/relground/bin/pip uninstall --yes onnxruntime \
    && /opt/relground/bin/pip install --no-cache-dir "onnxruntime-gpu[cuda,cudnn]>=1.32,<2" "onnx>=1.24,<2"

FROM ${BASE} AS runtime
# Group 0 may write too, for platforms that choose the user.
RUN useradd --uid 10001 --gid 0 --no-create-home --home-dir /data relground \
    && install -d -o 10001 -g 0 -m 770 /data
# /dev/shm is writable where the root is not. Only the workers' metrics go there.
ENV PATH=/opt/relground/bin:$PATH \
    TMPDIR=/dev/shm \
    RELGROUND_HOST=0.0.0.0 \
    RELGROUND_PORT=3000 \
    RELGROUND_RULES_DB=/data/rules.db
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['RELGROUND_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["relground"]
CMD ["serve"]

FROM runtime AS gpu
COPY --from=gpu-packages /opt/relground /opt/relground
ENV RELGROUND_DEVICE=cuda NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=cpu-packages /opt/relground /opt/relground
