# From the repository's root: docker build -f deploy/Dockerfile -t svmfleet .
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
COPY . /source
RUN python -m venv /opt/svmfleet && /opt/svmfleet/bin/pip install --no-cache-dir /source

FROM ${BASE}
RUN useradd --uid 10001 --create-home svmfleet \
    && install -d -o svmfleet -m 700 /state \
    && install -d -m 1777 /cache /work
COPY --from=build /opt/svmfleet /opt/svmfleet
# The solver is compiled for the processor that it runs on, so at first use and not here.
ENV PATH=/opt/svmfleet/bin:$PATH NUMBA_CACHE_DIR=/cache
USER svmfleet
WORKDIR /work
EXPOSE 5757
ENTRYPOINT ["svmfleet"]
CMD ["--help"]
