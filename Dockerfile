FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[s3]' \
    && rm -r /source \
    && useradd --uid 10001 --no-create-home rankboard \
    && install -d -o rankboard /data

USER rankboard
ENV RANKBOARD_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["rankboard", "serve", "--host", "0.0.0.0"]
