FROM python:3.13-slim-trixie

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home summons \
    && install --directory --owner summons --group summons --mode 0700 /var/lib/summons

RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/requirements.lock /source

USER 10001
WORKDIR /var/lib/summons
EXPOSE 8080
ENTRYPOINT ["summons"]
